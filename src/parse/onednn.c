#include "parse/readers.h"

#include "parse/number.h"
#include "parse/onednn_timed.h"

static int64_t take_timestamp(Slice *text) {
    Slice rest = *text;
    Decimal decimal;
    if (!decimal_take(&rest, true, &decimal) || !slice_skip(&rest, ","))
        return NO_TIMESTAMP;
    *text = rest;
    // gemm_api once printed six digits of it, which place nothing.
    int64_t ns = decimal.scientific ? -1 : decimal_scaled(&decimal, 6, MAX_TIMESTAMP_NS);
    return ns < 0 ? NO_TIMESTAMP : ns;
}

static Slice text_after(Slice text, const char *label) {
    const char *found = slice_find(text, label);
    return found ? slice_between(found + strlen(label), slice_end(text)) : slice_of("");
}

static Slice first_word(Slice text) {
    size_t length = 0;
    while (length < text.length &&
           (is_alphanumeric(text.data[length]) || strchr(".+/", text.data[length])))
        length++;
    return (Slice){text.data, length};
}

// "oneDNN v3.5.3 (commit HASH)". The oldest versions add the ISA.
static void read_banner(Slice text, Slice *headers) {
    Slice version = text_after(text, " v");
    if (slice_find(text, "DNN") && slice_count_digits(version)) {
        // The version of a fork is not oneDNN's.
        const char *fork = slice_find(text, "ZENDNN v");
        headers[HEADER_VERSION] = slice_between(fork && fork < version.data ? fork : version.data,
                                                slice_end(first_word(version)));
        headers[HEADER_COMMIT] =
            first_word(text_after(text, slice_find(text, "Git Hash") ? "Git Hash " : "commit "));
        headers[HEADER_ISA] = text_after(text, "),");
    }
}

static void read_info(Slice text, Reading *reading) {
    Slice *headers = reading->headers;
    reading->type = READ_HEADER;
    if (slice_skip(&text, "cpu,runtime:")) {
        headers[HEADER_RUNTIME] = first_word(text);
        headers[HEADER_THREADS] = first_word(text_after(text, ",nthr:"));
    } else if (slice_skip(&text, "cpu,isa:") || slice_skip(&text, "Detected ISA is ")) {
        headers[HEADER_ISA] = text;
    } else if (slice_skip(&text, "gpu,engine,")) {
        headers[HEADER_GPU] = slice_field(text_after(text, ",name:"), ',', 0);
    } else if (slice_starts(text, "filter format is enabled")) {
        headers[HEADER_FILTER] = text_after(text, "components: ");
    } else {
        read_banner(text, headers);
    }
}

// Removes a last field of the form FILE:LINE.
static Slice without_location(Slice text) {
    Slice rest = text;
    Slice last = slice_take_last(&rest, ',');
    return last.data != text.data && (slice_find(last, ".cpp:") || slice_find(last, ".hpp:"))
               ? rest
               : text;
}

static void read_message(MessageType type, Slice text, Reading *reading) {
    MessageRecord *message = &reading->message;
    reading->type = READ_MESSAGE;
    message->type = type;
    message->location = slice_after(text, without_location(text).length);
    text = without_location(text);
    if (slice_find(text, ","))
        message->subject = slice_take(&text, ',');
    Slice body = text;
    Descriptor op = {0};
    if (take_body(&body, &op)) {
        message->impl = op.impl;
        message->tensors = op.tensors;
        message->shape = slice_take(&body, ',');
        text = body;
    }
    message->text = text;
}

// Lines such as "gpu,ocl_error,-5" and "cpu,acl,unsupported: ...", which name no operation.
// Other remarks of an engine are ignored.
static const char *read_free_form(Slice text, Reading *reading) {
    Slice second = slice_field(text, ',', 1);
    if (slice_find(second, "error") || slice_find(second, "exception"))
        read_message(MESSAGE_ERROR, text, reading);
    else if (slice_is(second, "acl"))
        read_message(MESSAGE_DISPATCH, slice_between(second.data, slice_end(text)), reading);
    else if (!is_engine(slice_field(text, ',', 0)) || !second.length)
        return "it is cut short, or names no known operation";
    return NULL;
}

static bool find_event(Slice operation, TimedType *type) {
    if (slice_is(operation, "exec"))
        *type = TIMED_CALL;
    else if (slice_is(operation, "exec:external"))
        *type = TIMED_INNER_CALL;
    else if (slice_is(operation, "create"))
        *type = TIMED_CREATE;
    else if (slice_starts(operation, "create:"))
        *type = slice_is_one_of(operation, "create:cache_miss create:nested_primitive_cache_hit")
                    ? TIMED_CACHE_MISS
                    : TIMED_CACHE_HIT;
    else if (slice_starts(operation, "create_nested"))
        *type = TIMED_NESTED_CREATE;
    else if (slice_starts(operation, "compile"))
        *type = TIMED_COMPILE;
    else
        return false;
    return true;
}

// A graph's kernels check whether they suit a partition, and decline with such a line.
static bool is_about_a_kernel(Slice text) {
    return slice_find(text, "/kernels/") || slice_starts_one_of(text, "sdp mqa");
}

const char *onednn_read(Slice text, const ReadContext *context, Reading *reading) {
    reading->lead = (Slice){text.data, 0};
    if (text.length > 1 && text.data[0] == 'v' && is_digit(text.data[1])) {
        slice_take(&text, ',');
        reading->lead = slice_between(reading->lead.data, text.data);
    }
    reading->timed.timestamp = take_timestamp(&text);
    reading->key.data = text.data;

    Slice unnamed = text;
    Slice operation = slice_take(&text, ',');
    bool graph = context->marker == MARKER_GRAPH || slice_is(operation, "graph");
    if (slice_is(operation, "primitive") || slice_is_one_of(operation, "graph common ukernel")) {
        unnamed = text;
        operation = slice_take(&text, ',');
    }
    if (slice_is(operation, "info"))
        read_info(text, reading);
    else if (slice_ends(operation, ":dispatch") ||
             (graph && slice_ends(operation, ":check") && is_about_a_kernel(text)))
        read_message(MESSAGE_DISPATCH, text, reading);
    else if (slice_ends(operation, ":check"))
        read_message(MESSAGE_CHECK, text, reading);
    else if (slice_is(operation, "error"))
        read_message(MESSAGE_ERROR, text, reading);
    else if (slice_starts(operation, "warn"))
        read_message(MESSAGE_WARNING, text, reading);
    else if (slice_is(operation, "debuginfo"))
        reading->type = READ_IGNORED;
    else if (!find_event(operation, &reading->timed.type))
        return read_free_form(unnamed, reading);
    else
        return graph ? read_graph_record(text, context, reading)
                     : read_primitive_record(text, context, reading);
    return NULL;
}
