#include "parse/tensors.h"

#include "base/text.h"
#include "parse/sizes.h"

static const Tensor NO_TENSOR = {"", "", "", "", "", "", 0, 0};

static const struct {
    const char *name;
    unsigned bits;
} TYPES[] = {
    {"f32", 32},    {"bf16", 16}, {"f16", 16},  {"s8", 8},    {"u8", 8},      {"s32", 32},
    {"f64", 64},    {"s64", 64},  {"s16", 16},  {"tf32", 32}, {"boolean", 8}, {"f8_e5m2", 8},
    {"f8_e4m3", 8}, {"e8m0", 8},  {"s4", 4},    {"u4", 4},    {"f4_e2m1", 4}, {"f4_e3m0", 4},
    {"c32", 64},    {"c64", 128}, {"undef", 0},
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

unsigned type_bits(Slice type) {
    for (size_t i = 0; i < COUNT_OF(TYPES); i++) {
        if (slice_is(type, TYPES[i].name))
            return TYPES[i].bits;
    }
    return 0;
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
static void read_oldest(Slice name, Slice rest, Parts *parts) {
    if (slice_is_one_of(name, "in out")) {
        parts->name = slice_of(name.length == 2 ? "src" : "dst");
        parts->type = slice_take(&rest, '_');
    } else if (slice_is(name, "dt")) {
        *parts = (Parts){.name = slice_of("data"), .type = rest};
        return;
    } else {
        slice_skip(&name, "f");
        parts->name = name;
        parts->type = slice_of(slice_is(rest, "undef") ? "undef" : "");
    }
    parts->tag = slice_is(rest, "undef") ? slice_of("") : rest;
}

// "in0_f32:0:strided:constant:8x20:20s1", after its name and type.
static void read_logical(Slice rest, Parts *parts) {
    for (int skipped = 0; skipped < 3; skipped++)
        slice_take(&rest, ':');
    Dims dims;
    parts->elements = dims_parse(&dims, slice_take(&rest, ':')) ? dims_product(&dims) : 0;
}

static bool is_logical(Slice name) {
    return (slice_skip(&name, "in") || slice_skip(&name, "out")) && slice_count_digits(name);
}

static Parts read_tensor(Slice text) {
    Parts parts = {0};
    Slice head = slice_take(&text, ':');
    if (!slice_find(text, ":")) {
        read_oldest(head, text, &parts);
        return parts;
    }
    if (!split_name_and_type(head, &parts)) {
        parts.name = head;
        parts.type = slice_take(&text, ':');
    }
    if (is_logical(parts.name)) {
        read_logical(text, &parts);
        return parts;
    }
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
    static const char *const names[] = {"src", "dst",   "wei",   "bia",  "diff",
                                        "ws",  "stats", "scale", "shift"};
    size_t length = 0;
    for (; length < field->length && field->data[length] != ' '; length++) {
        Slice before = {field->data, length};
        if (!slice_ends(before, ":f0") && !slice_ends(before, ":::"))
            continue;
        bool next_begins = false;
        for (size_t i = 0; i < COUNT_OF(names); i++)
            next_begins = next_begins || slice_starts(slice_after(*field, length), names[i]);
        if (next_begins)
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
    Text text = {0};
    const char *first = NULL;
    bool differ = false;
    for (int i = 0; i < 3; i++) {
        if (!*words[i])
            continue;
        first = first ? first : words[i];
        differ = differ || words[i] != first;
        text_separate(&text, ":");
        text_add(&text, words[i]);
    }
    const char *summary = differ || !first ? interner_printable(strings, text_slice(&text)) : first;
    text_free(&text);
    return summary;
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
        tensors->all[i] = (Tensor){
            .name = interner_printable(strings, parts.name),
            .type = interner_printable(strings, parts.type),
            .properties = interner_printable(strings, parts.properties),
            .tag = interner_printable(strings, parts.tag),
            .strides = interner_printable(strings, parts.strides),
            .flags = interner_printable(strings, parts.flags),
            .bits = type_bits(parts.type),
            .elements = parts.elements,
        };
    }
    assign_roles(tensors, strings);
    return tensors;
}
