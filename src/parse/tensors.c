#include "parse/tensors.h"

#include "base/text.h"
#include "parse/sizes.h"

static const Tensor NO_TENSOR = {"", "", "", "", "", "", .bits = 0};

typedef struct {
    const char *name;
    unsigned bits;
    TypeFamily family;
} Type;

static const Type TYPES[] = {
    {"f32", 32, TYPE_F32},     {"bf16", 16, TYPE_BF16},    {"f16", 16, TYPE_F16},
    {"s8", 8, TYPE_INT8},      {"u8", 8, TYPE_INT8},       {"s32", 32, TYPE_OTHER},
    {"f64", 64, TYPE_F64},     {"s64", 64, TYPE_OTHER},    {"s16", 16, TYPE_OTHER},
    {"tf32", 32, TYPE_F32},    {"boolean", 8, TYPE_OTHER}, {"f8_e5m2", 8, TYPE_FP8},
    {"f8_e4m3", 8, TYPE_FP8},  {"e8m0", 8, TYPE_OTHER},    {"s4", 4, TYPE_OTHER},
    {"u4", 4, TYPE_OTHER},     {"f4_e2m1", 4, TYPE_OTHER}, {"f4_e3m0", 4, TYPE_OTHER},
    {"c32", 64, TYPE_COMPLEX}, {"c64", 128, TYPE_COMPLEX}, {"undef", 0, TYPE_OTHER},
};

typedef struct {
    Slice name;
    Slice type;
    Slice properties;
    Slice tag;
    Slice strides;
    Slice flags;
    double elements;
} Parts;

static Type find_type(Slice name) {
    for (size_t i = 0; i < COUNT_OF(TYPES); i++) {
        if (slice_is(name, TYPES[i].name))
            return TYPES[i];
    }
    return (Type){0};
}

unsigned type_bits(Slice type) {
    return find_type(type).bits;
}

static Layout layout_of(const char *tag) {
    if (string_starts(tag, "sparse"))
        return LAYOUT_SPARSE;
    if (strpbrk(tag, "0123456789"))
        return LAYOUT_BLOCKED;
    return slice_is_one_of(slice_of(tag), "packed zen_packed rnn_packed") ? LAYOUT_PACKED
           : slice_is_one_of(slice_of(tag), "acdb acdeb nhwc ndhwc")      ? LAYOUT_CHANNELS_LAST
           : slice_is_one_of(slice_of(tag), "ba acb abdc abced")          ? LAYOUT_TRANSPOSED
                                                                          : LAYOUT_PLAIN;
}

static Tensor tensor_of(const Parts *parts, Interner *strings) {
    const char *tag = interner_printable(strings, parts->tag);
    Type type = find_type(parts->type);
    return (Tensor){
        .name = interner_printable(strings, parts->name),
        .type = interner_printable(strings, parts->type),
        .properties = interner_printable(strings, parts->properties),
        .tag = tag,
        .strides = interner_printable(strings, parts->strides),
        .flags = interner_printable(strings, parts->flags),
        .bits = type.bits,
        .elements = parts->elements,
        .family = type.family,
        .layout = layout_of(tag),
        .tagged_as_weights = !parts->flags.length && strpbrk(tag, "oO") && strpbrk(tag, "iI"),
    };
}

// Splits "diff_src_f8_e4m3". Both halves can hold '_', so only a known type tells where.
static bool split_name_and_type(Slice text, Parts *parts) {
    for (size_t i = 0; i < COUNT_OF(TYPES); i++) {
        if (!slice_ends(text, TYPES[i].name))
            continue;
        size_t rest = text.length - strlen(TYPES[i].name);
        if (rest == 0 || text.data[rest - 1] == '_') {
            parts->name = rest ? (Slice){text.data, rest - 1} : slice_of("data");
            parts->type = slice_after(text, rest);
            return true;
        }
    }
    return false;
}

// 0.x: "fsrc:nChw8c", or "in:f32_nchw".
static Parts read_oldest(Slice name, Slice rest) {
    if (slice_is(name, "dt"))
        return (Parts){.name = slice_of("data"), .type = rest};
    Slice type = slice_of(slice_is(rest, "undef") ? "undef" : "");
    if (slice_is_one_of(name, "in out")) {
        name = slice_of(slice_is(name, "in") ? "src" : "dst");
        type = slice_take(&rest, '_');
    }
    slice_skip(&name, "f");
    return (Parts){name, type, .tag = slice_is(rest, "undef") ? slice_of("") : rest};
}

// "in0_f32:0:strided:constant:8x20:20s1", after its name and type.
static double logical_elements(Slice rest) {
    Dims dims;
    return dims_parse(&dims, slice_field(rest, ':', 3)) ? dims_product(&dims) : 0;
}

static bool is_logical(Slice name) {
    return (slice_skip(&name, "in") || slice_skip(&name, "out")) && slice_count_digits(name);
}

static Parts read_tensor(Slice text) {
    Parts parts = {0};
    Slice head = slice_take(&text, ':');
    if (!slice_find(text, ":"))
        return read_oldest(head, text);
    if (!split_name_and_type(head, &parts)) {
        parts.name = head;
        parts.type = slice_take(&text, ':');
    }
    if (is_logical(parts.name))
        return (Parts){parts.name, parts.type, .elements = logical_elements(text)};
    parts.properties = slice_take(&text, ':');
    Slice format = slice_take(&text, ':');
    parts.tag = slice_take(&text, ':');
    if (slice_is(format, "sparse"))
        parts.tag = slice_between(format.data, slice_end(parts.tag));
    else if (!parts.tag.length && !slice_is(format, "undef"))
        parts.tag = format;
    if (!slice_starts(text, "f"))
        parts.strides = slice_take(&text, ':');
    parts.flags = text;
    return parts;
}

// Takes one descriptor off the field. Some versions, and wrapped pastes, lose the blank after one.
static Slice take_descriptor(Slice *field) {
    static const char names[] = "src dst wei bia diff ws stats scale shift";
    size_t length = 0;
    for (; length < field->length && field->data[length] != ' '; length++) {
        Slice before = {field->data, length};
        if ((slice_ends(before, ":f0") || slice_ends(before, ":::")) &&
            slice_starts_one_of(slice_after(*field, length), names))
            break;
    }
    Slice descriptor = {field->data, length};
    *field = slice_trim(slice_after(*field, length), " ");
    return descriptor;
}

static const Tensor *find_role(const Tensors *tensors, const char *names,
                               const Tensor *other_than) {
    for (size_t i = 0; i < tensors->count; i++) {
        const Tensor *tensor = &tensors->all[i];
        if (tensor != other_than && !string_is(tensor->type, "undef") &&
            slice_is_one_of(slice_of(tensor->name), names))
            return tensor;
    }
    return &NO_TENSOR;
}

// One word when all the main tensors agree, else one for each.
static const char *summarize(const char *const words[3], Interner *strings) {
    AutoText text = {0};
    const char *first = NULL;
    bool differ = false;
    for (int i = 0; i < 3; i++) {
        if (!*words[i])
            continue;
        first = first ? first : words[i];
        differ = differ || words[i] != first;
        text_join(&text, ":", "%s", words[i]);
    }
    return differ || !first ? interner_printable(strings, text_slice(&text)) : first;
}

static void assign_roles(Tensors *tensors, Interner *strings) {
    const Tensor *src =
        find_role(tensors, "src data src_layer src_a query in0 diff_src diff", NULL);
    const Tensor *weights =
        find_role(tensors, "wei weights wei_layer src_b key wei_gate in1 src diff_wei", src);
    const Tensor *dst = find_role(tensors, "dst dst_layer out0 diff_dst", NULL);
    tensors->src = src;
    tensors->weights = weights;
    tensors->bias = find_role(tensors, "bia bias", NULL);
    tensors->dst = dst == &NO_TENSOR ? src : dst;
    tensors->types = summarize((const char *[]){src->type, weights->type, dst->type}, strings);
    tensors->layouts = summarize((const char *[]){src->tag, weights->tag, dst->tag}, strings);
}

const Tensors *tensors_parse(Slice field, Interner *strings) {
    size_t count = 0;
    field = slice_trim(field, " ");
    for (Slice rest = field; rest.length; count++)
        take_descriptor(&rest);
    Tensors *tensors = arena_alloc(&strings->arena, sizeof *tensors + count * sizeof(Tensor));
    tensors->count = count;
    for (size_t i = 0; i < count; i++) {
        Parts parts = read_tensor(take_descriptor(&field));
        tensors->all[i] = tensor_of(&parts, strings);
    }
    assign_roles(tensors, strings);
    return tensors;
}

const Tensors *tensors_build(const Operands *operands, Interner *strings) {
    static const char *const names[OPERAND_COUNT] = {"src", "wei", "dst"};
    Tensors *tensors =
        arena_alloc(&strings->arena, sizeof *tensors + OPERAND_COUNT * sizeof(Tensor));
    for (size_t i = 0; i < OPERAND_COUNT; i++) {
        if (operands->types[i])
            tensors->all[tensors->count++] =
                tensor_of(&(Parts){.name = slice_of(names[i]),
                                   .type = slice_of(operands->types[i]),
                                   .tag = slice_of(operands->tags[i] ? operands->tags[i] : "ab"),
                                   .flags = slice_of("f0")},
                          strings);
    }
    assign_roles(tensors, strings);
    return tensors;
}
