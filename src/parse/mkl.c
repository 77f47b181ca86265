#include "parse/mkl.h"

#include <ctype.h>
#include <math.h>

#include "parse/number.h"
#include "parse/sizes.h"

enum { MAX_ARGUMENTS = 24 };

// Copies "NAME(arguments" to `key` without the addresses, which differ from call to call.
// Returns a hash of the second address: in a GEMM the first is alpha's and the second is that of
// the column-major A, where a Linear layer has its weights. Of the packed GEMMs,
// only the integer and 16-bit ones have an alpha.
static uint16_t copy_without_addresses(Slice call, size_t name_length, Text *key) {
    Slice name = {call.data, name_length};
    int wanted = slice_starts(slice_after(name, 1), "GEMM_COMPUTE") ? 1 : 2;
    uint16_t weights = 0;
    text_append(key, call);
    char *out = key->data + name_length;
    for (Slice rest = slice_after(call, name_length); rest.length;) {
        Slice plain = slice_take(&rest, 'x');
        bool at_address = slice_end(plain) != slice_end(call) && slice_ends(plain, "0");
        size_t kept = at_address ? plain.length - 1 : (size_t)(rest.data - plain.data);
        memcpy(out, plain.data, kept);
        out += kept;
        if (at_address) {
            Slice address = slice_take(&rest, ',');
            rest = slice_between(slice_end(address), slice_end(call));
            if (--wanted == 0)
                weights = (uint16_t)(hash_slice(address) % UINT16_MAX + 1);
        }
    }
    text_truncate(key, (size_t)(out - key->data));
    return weights;
}

static int64_t take_time(Slice *text) {
    static const struct {
        const char *unit;
        int shift;
    } units[] = {{"us", 3}, {"ms", 6}, {"ns", 0}, {"s", 9}};
    Decimal decimal;
    slice_skip(text, " ");
    if (!decimal_take(text, true, &decimal))
        return -1;
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        if (slice_skip(text, units[i].unit))
            return decimal_scaled(&decimal, units[i].shift, MAX_DURATION_NS);
    }
    return -1;
}

// Takes "CNR:OFF Dyn:1 FastMM:1 TID:0  NThr:4". A call on one thread may be one of many at once.
static uint8_t take_thread(Slice *text, unsigned *threads, bool *alone) {
    const char *caller = slice_find(*text, "TID:");
    if (!caller)
        return 0;
    Slice rest = slice_between(caller + strlen("TID:"), slice_end(*text));
    double number = leading_number(rest, 0);
    rest = slice_after(rest, slice_count_digits(rest));
    while (slice_skip(&rest, " ")) {
    }
    bool known = slice_skip(&rest, "NThr:") && slice_count_digits(rest);
    double used = known ? leading_number(rest, 0) : 0;
    *alone = used == 1;
    *threads = known ? (unsigned)fmin(fmax(used, number + 1), UINT16_MAX) : 0;
    *text = slice_after(rest, slice_count_digits(rest));
    return (*alone || number > 0) && number < UINT16_MAX
               ? (uint8_t)((unsigned)number % UINT8_MAX + 1)
               : 0;
}

static void take_arrival(Slice *text, TimedRecord *record) {
    const char *key = slice_find(*text, ARRIVAL_KEY);
    Slice rest = key ? slice_between(key + strlen(ARRIVAL_KEY), slice_end(*text)) : *text;
    int64_t arrival = key ? run_take_time(&rest) : -1;
    // A time that was cut short would be decades ago.
    record->arrived = arrival > MAX_TIMESTAMP_NS / 4;
    record->timestamp = record->arrived ? arrival : NO_TIMESTAMP;
    *text = rest;
}

Opening mkl_judge(Slice text) {
    size_t length = word_length(text);
    if (length == text.length)
        return OPENING_UNDECIDED;
    return length && (text.data[length] == '(' || slice_starts(text, "oneMKL ") ||
                      slice_starts(text, "oneAPI "))
               ? OPENING_RECORD
               : OPENING_PROSE;
}

void mkl_read(Slice text, const ReadContext *context, Reading *reading) {
    Text *scratch = context->scratch;
    const char *build = NULL;
    size_t name = word_length(text);
    bool is_call =
        name && slice_starts(slice_after(text, name), "(") && !slice_starts(text, "Intel(");
    if (!is_call && (build = slice_find(text, " Product build"))) {
        reading->type = READ_HEADER;
        reading->headers[HEADER_MKL] = slice_between(text.data, build);
        return;
    }
    if (!is_call) {
        // Prose such as "set MKL_VERBOSE to 1" has the marker too.
        reading->type = READ_NOT_A_RECORD;
        if (name && name == text.length && isupper((unsigned char)text.data[0]))
            reading_damaged(reading, "it is cut short");
        return;
    }
    Slice call = slice_take(&text, ')');
    reading->timed.duration = take_time(&text);
    if (reading->timed.duration < 0) {
        reading_damaged(reading, "it is cut short, or its time is impossible");
        return;
    }
    reading->type = READ_TIMED;

    reading->timed.weights = copy_without_addresses(call, name, scratch);
    reading->threads = 0;
    bool alone = false;
    reading->timed.thread = take_thread(&text, &reading->threads, &alone);
    take_arrival(&text, &reading->timed);
    reading->lacks_threads = !reading->threads;
    text_add(scratch, alone ? ")threads:1" : ")");
    reading->key = text_slice(scratch);
    reading->rest = text;
}

typedef struct {
    Slice name;
    Slice items[MAX_ARGUMENTS];
    size_t count;
} Arguments;

static bool is_size(Slice argument) {
    return argument.length && slice_count_digits(argument) == argument.length;
}

// The types of the inputs and the result, from a name such as "sgemm" or "gemm_s8u8s32".
static void routine_types(Slice name, const char *types[3]) {
    static const struct {
        const char *part;
        const char *types[3];
    } named[] = {
        {"_bf16bf16f32", {"bf16", "bf16", "f32"}},
        {"_f16f16f32", {"f16", "f16", "f32"}},
        {"_s8u8s32", {"u8", "s8", "s32"}},
        {"_s16s16s32", {"s16", "s16", "s32"}},
    };
    static const char *const by_letter[] = {"", "f32", "f64", "c32", "c64", "f16"};
    types[0] = types[1] = types[2] =
        by_letter[1 + slice_word_index((Slice){name.data, 1}, "s d c z h")];
    for (size_t i = 0; i < COUNT_OF(named); i++) {
        if (slice_find(name, named[i].part))
            memcpy(types, named[i].types, sizeof named[i].types);
    }
}

static const char *operand_tag(Slice transposition, bool batched) {
    if (slice_is_one_of(transposition, "P p"))
        return "packed";
    bool plain = slice_is_one_of(transposition, "N n");
    return batched ? (plain ? "abc" : "acb") : (plain ? "ab" : "ba");
}

// MKL is column-major: its (m x k) by (k x n) is oneDNN's (n x k) by (k x m), operands swapped.
static void describe_product(const Arguments *arguments, Descriptor *op) {
    const Slice *at = arguments->items;
    // Integer GEMMs have an offset mode before their sizes.
    const Slice *sizes = at + (slice_find(arguments->name, "s32") ? 3 : 2);
    Slice m = sizes[0];
    Slice n = sizes[1];
    Slice k = sizes[2];
    Slice src_order = at[1];
    Slice weights_order = at[0];
    if (slice_find(arguments->name, "gemv")) {
        bool plain = slice_is_one_of(at[0], "N n");
        m = plain ? at[1] : at[2];
        k = plain ? at[2] : at[1];
        n = slice_of("1");
        src_order = slice_of("N");
    }
    bool batched = slice_find(arguments->name, "_batch");
    Slice batch = batched ? at[arguments->count - 1] : slice_of("");
    routine_types(arguments->name, op->operands.types);
    op->operands.tags[OPERAND_SRC] = operand_tag(src_order, batched);
    op->operands.tags[OPERAND_WEIGHTS] = operand_tag(weights_order, batched);
    op->operands.tags[OPERAND_DST] = batched ? "abc" : "ab";
    // Some releases print addresses for a batch's sizes, and several groups have no one shape.
    if (is_size(m) && is_size(n) && is_size(k) && (!batched || is_size(batch)))
        op->product =
            (Product){leading_number(batch, 1), leading_number(n, 0), leading_number(k, 0),
                      leading_number(m, 0), .listed_batch = batched};
}

void mkl_describe(Slice key, Text *scratch, Descriptor *op) {
    Slice name = slice_take(&key, '(');
    Slice list = slice_take(&key, ')');
    Text kind = {0};
    text_append(&kind, name);
    for (size_t i = 0; i < kind.length; i++)
        kind.data[i] = (char)tolower((unsigned char)kind.data[i]);
    Arguments arguments = {.name = text_slice(&kind)};
    for (size_t i = 0; i < MAX_ARGUMENTS; i++)
        arguments.items[i] = slice_of("");
    for (const char *end = slice_end(list); arguments.count < MAX_ARGUMENTS;) {
        arguments.items[arguments.count++] = slice_take(&list, ',');
        if (slice_end(arguments.items[arguments.count - 1]) == end)
            break;
    }
    bool multiplies = (strstr(kind.data, "gemm") || strstr(kind.data, "gemv")) &&
                      !strstr(kind.data, "_pack") && !strstr(kind.data, "gemmt");
    *op = (Descriptor){
        .source = SOURCE_MKL,
        .op_kind = multiplies ? KIND_MATMUL : KIND_UNKNOWN,
        .engine = slice_of("cpu"),
        .impl = slice_of("mkl"),
        .aux = key,
        .is = {.blas = true,
               .helper = strstr(kind.data, "_pack") || strstr(kind.data, "matcopy"),
               .one_thread = key.length > 0},
    };
    if (multiplies)
        describe_product(&arguments, op);
    text_append(scratch, text_slice(&kind));
    for (size_t i = 0; !multiplies && i < arguments.count &&
                       (is_size(arguments.items[i]) || scratch->length == kind.length);
         i++) {
        if (is_size(arguments.items[i])) {
            text_add(scratch, scratch->length > kind.length ? "x" : "");
            text_append(scratch, arguments.items[i]);
        }
    }
    op->kind = (Slice){scratch->data, kind.length};
    op->shape = slice_after(text_slice(scratch), kind.length);
    text_free(&kind);
}
