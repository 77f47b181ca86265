#include "parse/readers.h"

#include <math.h>

#include "parse/mkl.h"
#include "parse/number.h"
#include "parse/onednn_timed.h"
#include "parse/sizes.h"

enum { LONGEST_OPENING = 40 };

// Its clock starts with the library, and a call can have begun before that.
static const int64_t CLOCK_OFFSET_NS = MAX_DURATION_NS;

// Takes what is left of "[PROF:I][0.412000] " or of "[PROF   ][verbose][0.412000]:".
static bool take_opening(Slice *text, int64_t *printed) {
    Slice module = slice_take(text, ']');
    if (slice_starts(*text, "[") && !slice_count_digits(slice_after(*text, 1)))
        slice_take(text, ']');
    Decimal seconds;
    if (module.length > 3 || !slice_skip(text, "[") || !decimal_take(text, false, &seconds) ||
        !(slice_skip(text, "] ") || slice_skip(text, "]:")))
        return false;
    *printed = decimal_scaled(&seconds, 9, MAX_TIMESTAMP_NS / 8);
    return true;
}

Opening zendnn_judge(Slice text) {
    Slice rest = text;
    return take_opening(&rest, &(int64_t){0}) ? OPENING_RECORD
           : text.length < LONGEST_OPENING && !memchr(text.data, '\n', text.length)
               ? OPENING_UNDECIDED
               : OPENING_PROSE;
}

// Grouped ops, and embedding_bag in 4.2, have fields of their own: a name, and what describes it.
static bool read_own_layout(Slice aux, Reading *reading) {
    if (!slice_skip(&aux, "cpu,") || !slice_find(aux, ","))
        return false;
    Slice time = slice_take_last(&aux, ',');
    Decimal decimal;
    if (!decimal_take(&time, false, &decimal) || time.length)
        return false;
    Slice kind = slice_starts(aux, "num_ops:") ? slice_of("grouped_op") : slice_take(&aux, ',');
    reading->type = READ_TIMED;
    reading->timed.duration = decimal_scaled(&decimal, 6, MAX_DURATION_NS);
    reading->descriptor = (Descriptor){
        .engine = slice_of("cpu"), .kind = kind, .impl = slice_of("zendnn"), .aux = aux};
    return reading->timed.duration >= 0 && !kind_is_known(kind);
}

// oneDNN 2's fields follow, with a plug-in's name among them and ",ms" after them.
static const char *read_fork(Slice text, Text *scratch, Reading *reading) {
    text = slice_trim(text, ", ");
    if (reading->timed.type != TIMED_CALL) {
        reading->timed.type = slice_skip(&text, "cache_miss") ? TIMED_CACHE_MISS : TIMED_CACHE_HIT;
        const char *engine = slice_find(text, "cpu,");
        text = engine ? slice_between(engine, slice_end(text)) : text;
    }
    // Up to 5.0 a timestamp can be glued to the engine.
    while (text.length && strchr(",.0123456789", *text.data))
        text = slice_after(text, 1);
    const char *unit = NULL;
    for (const char *at = text.data + 1; at + 3 <= slice_end(text); at++) {
        if (is_digit(at[-1]) && (*at == ',' || *at == ' ') && at[1] == 'm' && at[2] == 's')
            unit = at;
    }
    if (!unit)
        return "it is cut short";
    Slice body = slice_between(text.data, unit);
    text_append(scratch, slice_take(&body, ','));
    text_add(scratch, ",");
    if (slice_starts(body, "plugin_op:"))
        slice_take(&body, ',');
    text_append(scratch, body);
    if (*unit == ' ' && strrchr(scratch->data, ' '))
        *strrchr(scratch->data, ' ') = ',';
    AutoText unused = {0};
    reading->key.data = scratch->data;
    const char *damage = read_primitive_record(
        text_slice(scratch), &(ReadContext){MARKER_ONEDNN, false, &unused}, reading);
    if (unused.length)
        damage = "its fields are not in place";
    return damage && !read_own_layout(text_slice(scratch), reading) ? damage : NULL;
}

// The value after "KEY=" in a list that commas or blanks separate.
static Slice value_of(Slice fields, const char *key) {
    return slice_trim(slice_value_of(fields, key, '='), ",");
}

static double size_of(Slice fields, const char *key) {
    return leading_number(value_of(fields, key), NAN);
}

static void add_tensor(Text *text, const char *name, Slice type, const char *tag) {
    text_printf(text, "%s:%.*s::blocked:%s::f0 ", name, SLICE_ARGS(type), tag);
}

// These write the op's tensors, a '|', and its shape.
static void describe_matmul(Slice fields, Text *text) {
    double batches[] = {fmax(1, size_of(fields, "Batch_A")), fmax(1, size_of(fields, "Batch_B"))};
    bool batched = batches[0] * batches[1] > 1;
    const char *tags[] = {batched ? "abc" : "ab", batched ? "acb" : "ba"};
    add_tensor(text, "src", value_of(fields, "input_dtype"),
               tags[slice_is(value_of(fields, "transA"), "true")]);
    add_tensor(text, "wei", value_of(fields, "weight_dtype"),
               tags[slice_is(value_of(fields, "transB"), "true")]);
    if (slice_is(value_of(fields, "bias"), "true"))
        add_tensor(text, "bia", value_of(fields, "bias_dtype"), tags[0]);
    add_tensor(text, "dst", value_of(fields, "output_dtype"), tags[0]);
    text_printf(text, "|%s%.0fx%.0f:%s%.0fx%.0f", batched ? FORMATTED("%.0fx", batches[0]) : "",
                size_of(fields, "M"), size_of(fields, "K"),
                batched ? FORMATTED("%.0fx", batches[1]) : "", size_of(fields, "K"),
                size_of(fields, "N"));
}

static void describe_attention(Slice fields, Text *text) {
    static const char *const names[] = {"query", "key", "val", "dst"};
    Label heads = label_printf("%.0fx%.0f", size_of(fields, "batch"), size_of(fields, "num_heads"));
    double keys = size_of(fields, "kv_seq_len");
    double head = size_of(fields, "head_dim");
    for (size_t i = 0; i < COUNT_OF(names); i++)
        add_tensor(text, names[i], value_of(fields, "qkv_dt"), "abcd");
    text_printf(text, "|%sx%.0fx%.0f:%sx%.0fx%.0f:%sx%.0fx%.0f|%s", heads.text,
                size_of(fields, "seq_len"), head, heads.text, head, keys, heads.text, keys, head,
                slice_is(value_of(fields, "is_causal"), "true") ? "msk:causal" : "");
}

static void describe_norm(Slice fields, Text *text) {
    add_tensor(text, "src", value_of(fields, "src_dt"), "ab");
    add_tensor(text, "dst", value_of(fields, "dst_dt"), "ab");
    text_printf(text, "|%.0fx%.0f|%s", size_of(fields, "batch"), size_of(fields, "norm_size"),
                slice_find(fields, "RMS") ? "flags:M" : "");
}

// "NAME,in[96,640]:f32:contiguous,weights[640,2560]:f32:contiguous,out[96,2560]:f32:contiguous"
static void describe_operator(Slice fields, Text *text) {
    static const char *const names[] = {"src", "wei", "dst"};
    AutoText shape = {0};
    for (size_t i = 0; i < COUNT_OF(names) && slice_find(fields, "["); i++) {
        if (slice_ends(slice_take(&fields, '['), "bias"))
            slice_take(&fields, '[');
        Slice sizes = slice_take(&fields, ']');
        slice_take(&fields, ':');
        add_tensor(text, names[i], slice_take(&fields, ':'), "ab");
        for (const char *separator = i ? ":" : ""; i < 2 && sizes.length; separator = "x") {
            text_add(&shape, separator);
            text_append(&shape, slice_take(&sizes, ','));
        }
    }
    text_printf(text, "|%s", text_string(&shape));
}

// "post-op:relu", or "post_op=[relu,binary_add]", in oneDNN's syntax.
static void describe_post_ops(Slice fields, Text *text) {
    const char *lead = "attr-post-ops:";
    for (const char *found;
         (found = slice_find(fields, "post-op")) || (found = slice_find(fields, "post_op"));) {
        fields = slice_between(found + strlen("post-op"), slice_end(fields));
        Slice list = fields;
        slice_skip(&list, "s");
        if (!slice_skip(&list, ":") && !slice_skip(&list, "="))
            continue;
        list = slice_take(&list, slice_skip(&list, "[") ? ']' : ',');
        for (Slice name; list.length;
             list = slice_after(list, name.length + (name.length < list.length))) {
            name = slice_at_most(list, word_length(list));
            if (!name.length || slice_is(name, "none"))
                continue;
            text_printf(text, "%s%s%.*s", lead,
                        slice_starts_one_of(name, "binary sum eltwise") ? "" : "eltwise_",
                        SLICE_ARGS(name));
            lead = "+";
        }
    }
}

// The first row whose words are in the record decides.
static const struct {
    const char *words;
    const char *kind;
    void (*describe)(Slice fields, Text *text);
} CALLS[] = {
    {"LOWOHA matmul_direct", "matmul", describe_matmul},
    {"LOWOHA sdpa_direct", "sdpa", describe_attention},
    {"RMSNorm:", "layer_normalization", describe_norm},
    {"LayerNorm:", "layer_normalization", describe_norm},
    {"BatchNorm:", "batch_normalization", NULL},
    {"LOWOHA softmax", "softmax", NULL},
    {"LOWOHA conv", "convolution", NULL},
    {"LOWOHA pooling", "pooling", NULL},
    {"LOWOHA reorder", "reorder", NULL},
    {"embedding_bag", "embedding_bag", NULL},
    {"[GRP_MATMUL.CALL]", "matmul", NULL},
    {"matmul_input[", "matmul", describe_operator},
};

static const char *read_library(Slice text, Text *scratch, Reading *reading) {
    const char *key = slice_find(text, slice_starts(text, "Operator") ? "time:" : " time=");
    Slice time = key ? slice_between(key + (*key == ' ' ? 6 : 5), slice_end(text)) : slice_of("");
    reading->timed.duration = mkl_take_time(&time);
    if (reading->timed.duration < 0)
        return "it is cut short, or its time is impossible";
    size_t row = 0;
    while (row < COUNT_OF(CALLS) && !slice_find(text, CALLS[row].words))
        row++;
    Slice name = text;
    slice_take(&name, slice_starts(text, "Operator") ? '-' : ' ');
    name = slice_trim(name, " ");
    name.length = word_length(name);
    if (row < COUNT_OF(CALLS) && CALLS[row].describe)
        CALLS[row].describe(slice_between(text.data, key), scratch);
    size_t attributes = scratch->length;
    describe_post_ops(slice_between(text.data, key), scratch);
    Slice described = slice_at_most(text_slice(scratch), attributes);
    Slice kernel = value_of(text, "kernel");
    Descriptor *op = &reading->descriptor;
    *op = (Descriptor){.engine = slice_of("cpu"),
                       .kind = row < COUNT_OF(CALLS) ? slice_of(CALLS[row].kind) : name,
                       .impl = kernel.length ? kernel : slice_of("zendnn"),
                       .is.calls_onednn = slice_starts(kernel, "onednn")};
    op->tensors = slice_take(&described, '|');
    op->shape = slice_take(&described, '|');
    op->aux = described;
    op->attrs = slice_after(text_slice(scratch), attributes);
    reading->type = READ_TIMED;
    if (slice_starts(text, "Operator") && !slice_starts(text, "Operator execute"))
        reading->timed.type = TIMED_CREATE;
    return NULL;
}

int64_t zendnn_clock(Slice text) {
    int64_t printed = -1;
    return take_opening(&text, &printed) ? printed : -1;
}

const char *zendnn_read(Slice text, const ReadContext *context, Reading *reading) {
    int64_t printed = 0;
    if (!take_opening(&text, &printed)) {
        reading->type = READ_NOT_A_RECORD;
        return NULL;
    }
    Slice rest = text;
    const char *damage = NULL;
    reading->timed.type = slice_skip(&rest, "zendnn_primitive_create") ? TIMED_CREATE : TIMED_CALL;
    if (rest.data > text.data || slice_skip(&rest, "zendnn_primitive_execute") ||
        slice_skip(&rest, "zendnn_custom_op_execute"))
        damage = read_fork(rest, context->scratch, reading);
    else if (slice_starts(text, "LOWOHA ") || slice_starts(text, "Operator ") ||
             slice_starts(text, "[GRP_MATMUL.CALL]"))
        damage = read_library(text, context->scratch, reading);
    // Any other line is a remark, or a kernel within a call.
    if (damage || reading->type != READ_TIMED)
        return damage;
    TimedRecord *timed = &reading->timed;
    reading->descriptor.source = SOURCE_ZENDNN;
    reading->key = reading->rest = slice_of("");
    reading->ends_in_time = false;
    run_take_arrival(&text, &timed->timestamp, &timed->arrived);
    timed->relative = !timed->arrived && printed >= 0;
    if (timed->relative)
        timed->timestamp = CLOCK_OFFSET_NS + printed - timed->duration;
    return NULL;
}
