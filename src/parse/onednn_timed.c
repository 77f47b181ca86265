#include "parse/onednn_timed.h"

#include "parse/number.h"

static const char CUT_SHORT[] = "it is cut short";
static const char MISPLACED[] = "its fields are not in place";

// Fails when the record ends before the field's comma.
static bool take_field(Slice *text, Slice *field) {
    const char *end = slice_end(*text);
    *field = slice_take(text, ',');
    return slice_end(*field) != end;
}

static bool consists_of(Slice field, const char *punctuation) {
    for (size_t i = 0; i < field.length; i++) {
        if (!is_alphanumeric(field.data[i]) &&
            !(field.data[i] && strchr(punctuation, field.data[i])))
            return false;
    }
    return true;
}

bool is_engine(Slice field) {
    return (slice_starts(field, "cpu") || slice_starts(field, "gpu")) && consists_of(field, ":");
}

static bool starts_with_prop(Slice text) {
    Slice field = slice_take(&text, ',');
    return slice_is(field, "undef") || slice_starts_one_of(field, "forward backward");
}

static bool is_kind(Slice field) {
    return field.length && is_letter(field.data[0]) && consists_of(field, "_");
}

bool take_body(Slice *text, Descriptor *op) {
    return take_field(text, &op->engine) && is_engine(op->engine) && take_field(text, &op->kind) &&
           take_field(text, &op->impl) && take_field(text, &op->prop) &&
           take_field(text, &op->tensors) && take_field(text, &op->attrs) &&
           take_field(text, &op->aux);
}

// Whether a number ends here, rather than going on in a way that no duration does.
static bool ends_number(Slice rest) {
    if (slice_skip(&rest, ","))
        return !rest.length || !is_alphanumeric(rest.data[0]);
    return !rest.length ||
           !(is_alphanumeric(rest.data[0]) || rest.data[0] == '.' || rest.data[0] == ':');
}

static bool take_duration(Slice *text, bool more_fields, Decimal *decimal) {
    *text = slice_trim(*text, " ");
    // printf pads no number with zeros, so that is the end of one line on the start of another.
    bool torn = slice_starts(*text, "0") && slice_count_digits(*text) > 1;
    return !torn && decimal_take(text, true, decimal) &&
           (ends_number(*text) ||
            (more_fields && slice_starts(*text, ",") && decimal->exponent < 0));
}

// `text` starts with the duration, and the key ends at the comma before it.
static const char *finish(Slice text, bool more_fields, Reading *reading) {
    reading->key = slice_between(reading->key.data, text.data - 1);
    Decimal decimal;
    if (!slice_trim(text, " ").length)
        return CUT_SHORT;
    const char *end = slice_end(text);
    reading->timed.duration = take_duration(&text, more_fields, &decimal)
                                  ? decimal_scaled(&decimal, 6, MAX_DURATION_NS)
                                  : -1;
    if (reading->timed.duration < 0)
        return "its time is impossible, or its fields are not in place";
    reading->type = READ_TIMED;
    reading->time_digits = decimal.significant;
    reading->rest = slice_between(text.data, end);
    reading->ends_in_time = !slice_trim(reading->rest, "\r").length;
    return NULL;
}

// Skips to the first field that is a duration, for layouts whose field count is not fixed.
// Returns the fields skipped, with a NULL `data` when there is no duration.
static Slice skip_to_duration(Slice *text, bool more_fields) {
    const char *first = text->data;
    for (Slice field; take_field(text, &field);) {
        Slice ahead = *text;
        if (take_duration(&ahead, more_fields, &(Decimal){0}))
            return slice_between(first, slice_end(field));
    }
    return (Slice){0};
}

// A C++ locale can group the digits of sizes: "1x384x3,072,0.25". The groups are rejoined only
// when the time has a decimal point, since "3,072" may otherwise be the time itself.
static Slice ungroup_sizes(Slice shape, Slice *text, Text *scratch) {
    Slice ahead = *text;
    size_t start = scratch->length;
    Slice group;
    for (Slice rest = ahead;
         slice_count_digits(rest) == 3 && take_field(&rest, &group) && consists_of(group, "_:");
         ahead = rest) {
        if (scratch->length == start)
            text_append(scratch, shape);
        text_append(scratch, group);
    }
    if (ahead.data == text->data ||
        !slice_starts(slice_after(ahead, slice_count_digits(ahead)), "."))
        return shape;
    *text = ahead;
    return slice_after(text_slice(scratch), start);
}

// 3.7 and 3.8: "ATTRS,query:f16:DIMS,key:f16:DIMS:TAG,val:f16:DIMS[,msk:...]".
static const char *read_early_sdpa(Slice text, const ReadContext *context, Reading *reading) {
    Descriptor *op = &reading->descriptor;
    Slice fields = skip_to_duration(&text, false);
    if (!slice_find(fields, ",val:"))
        return CUT_SHORT;
    op->attrs = slice_take(&fields, ',');
    Text shape = {0};
    for (int i = 0; i < 3; i++) {
        Slice tensor = slice_take(&fields, ',');
        Slice name = slice_take(&tensor, ':');
        Slice type = slice_take(&tensor, ':');
        text_separate(&shape, ":");
        text_append(&shape, slice_take(&tensor, ':'));
        text_printf(context->scratch, "%.*s:%.*s::blocked:%.*s::f0 ", SLICE_ARGS(name),
                    SLICE_ARGS(type), SLICE_ARGS(tensor.length ? tensor : slice_of("abcd")));
    }
    size_t split = context->scratch->length;
    text_append(context->scratch, text_slice(&shape));
    text_free(&shape);
    op->tensors = (Slice){context->scratch->data, split};
    op->shape = slice_after(text_slice(context->scratch), split);
    op->aux = fields;
    return finish(text, false, reading);
}

// Takes the fields between the kernel's name and the problem, of which each era has its own.
static bool take_middle(Slice *text, Marker marker, Descriptor *op) {
    if (slice_is(op->kind, "zero_pad") && !starts_with_prop(*text))
        return take_field(text, &op->tensors);
    if (!take_field(text, &op->prop) || !take_field(text, &op->tensors) ||
        (marker != MARKER_MKLDNN && !take_field(text, &op->attrs)))
        return false;
    bool lacks_aux = slice_is(op->kind, "gemm_api") && slice_count_digits(*text);
    return lacks_aux || take_field(text, &op->aux);
}

static const char *read_problem_and_time(Slice text, const ReadContext *context, Reading *reading) {
    Descriptor *op = &reading->descriptor;
    bool has_more = take_field(&text, &op->shape);
    reading->lacks_time = reading->timed.type == TIMED_CALL && op->shape.length &&
                          !(has_more && slice_trim(text, " \r").length);
    if (!has_more) {
        op->shape = slice_trim(op->shape, " \r");
        bool untimed = slice_starts(op->engine, "gpu") && reading->timed.type == TIMED_CALL &&
                       (context->gpu_untimed || context->marker == MARKER_MKLDNN) &&
                       op->shape.length;
        if (!untimed)
            return CUT_SHORT;
        reading->type = READ_TIMED;
        reading->timed.type = TIMED_UNTIMED_CALL;
        reading->rest = text;
        return NULL;
    }
    op->shape = ungroup_sizes(op->shape, &text, context->scratch);
    if ((op->prop.length && !starts_with_prop(op->prop)) || !consists_of(op->shape, "_:.*#- ") ||
        (!op->shape.length && kind_is_known(op->kind)))
        return MISPLACED;
    return finish(text, false, reading);
}

// A future kind may bring its own fields. Its time is then the last one, if that ends the line.
static const char *read_unknown_layout(Slice fields, const char *damage, Reading *reading) {
    fields = slice_trim(fields, " \r");
    Slice time = slice_take_last(&fields, ',');
    Slice rest = time;
    Decimal decimal;
    if (time.data == fields.data || !decimal_take(&rest, false, &decimal) || rest.length ||
        decimal.exponent >= 0)
        return damage;
    Descriptor *op = &reading->descriptor;
    *op = (Descriptor){.engine = op->engine, .kind = op->kind, .impl = op->impl, .aux = fields};
    return finish(time, false, reading);
}

const char *read_primitive_record(Slice text, const ReadContext *context, Reading *reading) {
    Descriptor *op = &reading->descriptor;
    Slice first;
    if (!take_field(&text, &first))
        return CUT_SHORT;
    op->engine = slice_of("cpu");
    if (reading->timed.type == TIMED_INNER_CALL || slice_is(first, "unknown primitive info")) {
        bool external = reading->timed.type == TIMED_INNER_CALL;
        op->kind = slice_of(external ? "external" : "unknown");
        op->impl = external ? first : slice_of("");
        return finish(text, false, reading);
    }
    bool has_engine = context->marker != MARKER_MKLDNN || is_engine(first);
    *(has_engine ? &op->engine : &op->kind) = first;
    if ((has_engine && !take_field(&text, &op->kind)) || !take_field(&text, &op->impl))
        return CUT_SHORT;
    if (!is_engine(op->engine) || !is_kind(op->kind))
        return MISPLACED;
    if (slice_is(op->kind, "zero_pad") && reading->timed.type == TIMED_CALL)
        reading->timed.type = TIMED_INNER_CALL;

    Slice fields = text;
    if (slice_is(op->kind, "sdpa") && !starts_with_prop(text))
        return read_early_sdpa(text, context, reading);
    const char *damage = take_middle(&text, context->marker, op)
                             ? read_problem_and_time(text, context, reading)
                             : CUT_SHORT;
    return damage && !kind_is_known(op->kind) ? read_unknown_layout(fields, damage, reading)
                                              : damage;
}

// The dimensions of the partition's first two inputs.
static Slice partition_shape(Slice tensors, Text *scratch) {
    for (int i = 0; i < 2 && slice_starts(tensors, "in"); i++) {
        text_separate(scratch, ":");
        text_append(scratch, slice_field(slice_take(&tensors, ' '), ':', 4));
    }
    return text_slice(scratch);
}

const char *read_graph_record(Slice text, const ReadContext *context, Reading *reading) {
    Descriptor *op = &reading->descriptor;
    Slice id;
    op->op_kind = KIND_PARTITION;
    if (!take_field(&text, &op->engine) || !take_field(&text, &id) || !is_engine(op->engine))
        return CUT_SHORT;
    // Names are the application's own and can hold commas, so the rest is found from a landmark.
    bool is_step = slice_count_digits(id) != id.length;
    op->kind = is_step ? slice_take(&id, '(') : slice_take(&text, ',');
    const char *landmark = slice_find(text, is_step ? ",outputs:{" : ",fpm:");
    Slice before = slice_between(text.data, landmark ? landmark : text.data);
    text = slice_between(landmark ? landmark + 1 : slice_end(text), slice_end(text));
    if (is_step) {
        const char *closing = slice_find(text, "},");
        text = slice_between(closing ? closing : slice_end(text), slice_end(text));
    }
    Slice after = skip_to_duration(&text, true);
    if (!after.data)
        return CUT_SHORT;
    if (is_step) {
        op->aux = slice_trim(id, ")");
        op->is.step = true;
        reading->timed.type = reading->timed.type == TIMED_CALL ? TIMED_CALL : TIMED_NESTED_CREATE;
    } else {
        op->tensors = slice_take_last(&before, ',');
        slice_take_last(&before, ','); // data formats
        op->aux = before;
        op->attrs = slice_take(&after, ',');
        Slice backend = slice_take_last(&after, ',');
        op->impl = after.length ? slice_take_last(&after, ',') : backend;
        op->shape = partition_shape(op->tensors, context->scratch);
    }
    return finish(text, true, reading);
}
