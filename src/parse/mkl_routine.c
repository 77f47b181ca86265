#include "parse/readers.h"

#include <ctype.h>

#include "parse/sizes.h"

enum { MAX_ARGUMENTS = 24 };

typedef struct {
    Text name; // in lower case, without its scopes
    Slice template_type;
    bool row_major;
    Slice items[MAX_ARGUMENTS + 1]; // an address is empty, and so is all past the last
    size_t count;
} Routine;

static bool is_size(Slice argument) {
    return argument.length && slice_count_digits(argument) == argument.length;
}

static bool has(const Routine *routine, const char *part) {
    return strstr(text_string(&routine->name), part) != NULL;
}

// Commas within braces separate the values of a batch's groups.
static Slice take_argument(Slice *list) {
    const char *first = list->data;
    if (slice_starts(*list, "{"))
        slice_take(list, '}');
    return slice_between(first, slice_end(slice_take(list, ',')));
}

// A SYCL call is "oneapi::mkl::blas::row_major::gemm<float>(QUEUE,[LAYOUT,]...".
static Routine read_routine(Slice name, Slice list) {
    Routine routine = {.row_major = slice_find(name, "row_major") != NULL};
    bool scoped = slice_find(name, "::") != NULL;
    while (slice_starts(slice_after(name, word_length(name)), "::"))
        name = slice_after(name, word_length(name) + 2);
    for (; name.length && !strchr("<[", *name.data); name = slice_after(name, 1))
        text_printf(&routine.name, "%c", tolower((unsigned char)*name.data));
    routine.template_type = name;
    if (scoped)
        slice_take(&list, ',');
    routine.row_major |= slice_skip(&list, "RowMajor,");
    slice_skip(&list, "ColumnMajor,");
    for (size_t i = 0; i <= MAX_ARGUMENTS; i++)
        routine.items[i] = slice_of("");
    for (const char *end = slice_end(list); routine.count < MAX_ARGUMENTS;) {
        routine.items[routine.count++] = take_argument(&list);
        if (slice_end(routine.items[routine.count - 1]) == end)
            break;
    }
    return routine;
}

static const char *take_type(Slice *text) {
    static const char *const types[][2] = {
        {"bf16", "bf16"}, {"bfloat16", "bf16"}, {"f16", "f16"},     {"half", "f16"}, {"f32", "f32"},
        {"float", "f32"}, {"double", "f64"},    {"s8", "s8"},       {"u8", "u8"},    {"s16", "s16"},
        {"s32", "s32"},   {"e4m3", "f8_e4m3"},  {"e5m2", "f8_e5m2"}};
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        if (slice_skip(text, types[i][0]))
            return types[i][1];
    }
    return "";
}

// From a name such as "sgemm", "gemm_s8u8s32" or "gemm<float>". A is oneDNN's weights.
static void read_types(const Routine *routine, const char *types[OPERAND_COUNT]) {
    static const char *const by_letter[] = {"", "f32", "f64", "c32", "c64", "f16"};
    Slice name = text_slice(&routine->name);
    Slice given = slice_trim(routine->template_type, "<>[]");
    slice_skip(&given, "sycl::");
    types[0] = types[1] = types[2] =
        given.length ? take_type(&given)
                     : by_letter[1 + slice_word_index((Slice){name.data, 1}, "s d c z h")];
    if (slice_skip(&name, "gemm_") && !routine->template_type.length) {
        types[routine->row_major ? OPERAND_SRC : OPERAND_WEIGHTS] = take_type(&name);
        types[routine->row_major ? OPERAND_WEIGHTS : OPERAND_SRC] = take_type(&name);
        types[OPERAND_DST] = take_type(&name);
    }
}

static char order_of(Slice transposition) {
    transposition = slice_trim(transposition, "{");
    return (char)(transposition.length ? toupper((unsigned char)*transposition.data) : 'T');
}

static const char *operand_tag(Slice transposition, bool batched) {
    bool plain = order_of(transposition) == 'N';
    return order_of(transposition) == 'P' ? "packed"
           : batched                      ? (plain ? "abc" : "acb")
                                          : (plain ? "ab" : "ba");
}

// `sizes` are the batch, m, k and n, each as "{5,3}". The groups' shapes are joined by '+'.
static void describe_groups(Slice sizes[4], Text *shape) {
    size_t first = shape->length;
    for (int i = 0; i < 4; i++)
        sizes[i] = slice_trim(sizes[i], "{}");
    while (sizes[0].length) {
        double size[4];
        for (int i = 0; i < 4; i++)
            size[i] = leading_number(slice_take(&sizes[i], ','), -1);
        text_printf(shape, "%s%.0fx%.0fx%.0f:%.0fx%.0fx%.0f", shape->length > first ? "+" : "",
                    size[0], size[1], size[2], size[0], size[2], size[3]);
    }
}

// MKL is column-major: its (m x k) by (k x n) is oneDNN's (n x k) by (k x m), operands swapped.
static void describe_product(const Routine *routine, Descriptor *op, Text *shape) {
    const Slice *at = routine->items;
    // Integer GEMMs have an offset mode before their sizes.
    const Slice *given = at + (has(routine, "s32") ? 3 : 2);
    bool batched = has(routine, "_batch");
    bool swapped = !routine->row_major;
    Slice sizes[] = {batched ? at[routine->count - 1] : slice_of("1"), given[swapped], given[2],
                     given[!swapped]};
    Slice src_order = at[swapped];
    Slice weights_order = at[!swapped];
    if (has(routine, "gemv")) {
        bool plain = order_of(at[0]) == 'N';
        sizes[1] = slice_of("1");
        sizes[2] = at[plain ? 2 : 1];
        sizes[3] = at[plain ? 1 : 2];
        src_order = slice_of("N");
        weights_order = at[0];
    }
    read_types(routine, op->operands.types);
    op->operands.tags[OPERAND_SRC] = operand_tag(src_order, batched);
    op->operands.tags[OPERAND_WEIGHTS] = operand_tag(weights_order, batched);
    op->operands.tags[OPERAND_DST] = batched ? "abc" : "ab";
    Slice stride = has(routine, "gemv") ? at[6] : given[swapped ? 6 : 9];
    // Some releases print addresses for a batch's sizes.
    if (is_size(sizes[0]) && is_size(sizes[1]) && is_size(sizes[2]) && is_size(sizes[3]))
        op->product = (Product){leading_number(sizes[0], 1),
                                leading_number(sizes[1], 0),
                                leading_number(sizes[2], 0),
                                leading_number(sizes[3], 0),
                                batched,
                                has(routine, "_strided") && slice_is(stride, "0")};
    else if (batched && slice_starts(sizes[0], "{") && slice_starts(sizes[1], "{"))
        describe_groups(sizes, shape);
}

// "srfo64:1:1x64*8": precision, domain, direction and placement; then lengths, each with optional
// strides, and a batch. The letters stay, since they make another transform.
static void describe_transform(Slice problem, Text *shape) {
    bool in_strides = false;
    for (size_t i = 0; i < problem.length; i++) {
        char c = problem.data[i];
        in_strides = c == ':' || (in_strides && (is_digit(c) || c == '-'));
        if (i && is_digit(c) && i == strspn(problem.data, "sdcrfbio"))
            text_add(shape, " ");
        if (!in_strides)
            text_append(shape, (Slice){&problem.data[i], 1});
    }
}

// BLAS and LAPACK have their options first, and then their sizes up to the first array.
static void describe_sizes(const Routine *routine, Text *shape) {
    size_t first = shape->length;
    for (size_t i = 0; i < routine->count && (is_size(routine->items[i]) || shape->length == first);
         i++) {
        if (is_size(routine->items[i]))
            text_printf(shape, "%s%.*s", shape->length > first ? "x" : "",
                        SLICE_ARGS(routine->items[i]));
    }
}

void mkl_describe(Slice key, Text *scratch, Descriptor *op) {
    Slice name = slice_take(&key, '(');
    Routine routine = read_routine(name, slice_take(&key, ')'));
    bool on_gpu = slice_skip(&key, "gpu");
    bool multiplies = (has(&routine, "gemm") || has(&routine, "gemv")) && !has(&routine, "_pack") &&
                      !has(&routine, "gemmt");
    *op = (Descriptor){
        .source = SOURCE_MKL,
        .op_kind = multiplies ? KIND_MATMUL : KIND_UNKNOWN,
        .engine = slice_of(on_gpu ? "gpu" : "cpu"),
        .impl = slice_of("mkl"),
        .aux = key,
        .is = {.blas = true,
               .helper = has(&routine, "_pack") || has(&routine, "matcopy"),
               .one_thread = !on_gpu && key.length > 0},
    };
    text_append(scratch, text_slice(&routine.name));
    if (multiplies)
        describe_product(&routine, op, scratch);
    else if (has(&routine, "fft"))
        describe_transform(routine.items[0], scratch);
    else
        describe_sizes(&routine, scratch);
    op->kind = (Slice){text_string(scratch), routine.name.length};
    op->shape = slice_after(text_slice(scratch), routine.name.length);
    text_free(&routine.name);
}
