#include "report/export/formats.h"

#include "report/export/fragments.h"

enum { NS_IN_MS = 1000000 };

typedef struct {
    FILE *out;
    const Trace *trace;
    const Structure *structure;
    int64_t only_pass;
    Fragments ops;
    char *stream;
    int64_t first; // its earliest time, on the log's clock
    uint32_t span;
    char *module; // of that span
} Writing;

static void describe_op(const Op *op, OpClass op_class, cJSON *object) {
    json_add_text(object, "kind", op->kind);
    json_add_text(object, "class", class_name(op_class));
    json_add_text(object, "impl", op->impl);
    json_add_text(object, "shape", op->shape);
}

static Label number_or_null(int64_t number) {
    return number < 0 ? (Label){"null"} : label_printf("%lld", (long long)number);
}

static bool write_calls(void *context, const Segment *segment, const TimeSlice *slices,
                        size_t count) {
    Writing *writing = context;
    const Structure *structure = writing->structure;
    int64_t pass = segment->pass;
    if (writing->only_pass >= 0 && pass != writing->only_pass)
        return pass < writing->only_pass;
    bool named = segment->pattern != NO_PATTERN && structure->main->outline->basis != BASIS_NONE;
    const Thread *thread = segment->thread;
    Label pid = number_or_null(thread->process->pid ? (int64_t)thread->process->pid : -1);
    Label tid = number_or_null(thread->tid ? (int64_t)thread->tid : -1);
    int64_t offset = thread->timeline.origin - writing->first;
    char *pattern = json_text_member(
        "pattern", named ? structure->patterns.items[segment->pattern].name : NULL);
    for (const TimeSlice *call = slices; call < slices + count; call++) {
        if (call->type != SLICE_CALL)
            continue;
        if (call->span != writing->span) {
            const char *module = span_label(&writing->trace->spans, call->span);
            cJSON_free(writing->module);
            writing->module = json_text_member(
                "module",
                module && *module ? trace_span(writing->trace, call->span)->name : module);
            writing->span = call->span;
        }
        fprintf(writing->out,
                "{%s,\"pid\":%s,\"tid\":%s,\"line\":%llu,%s,\"ms\":%s,\"start_ms\":%s,\"pass\":%s,"
                "\"layer\":%s,\"phase\":"
                "\"%s\",%s,%s}\n",
                writing->stream, pid.text, tid.text, (unsigned long long)call->line,
                fragment_of(&writing->ops, trace_op(writing->trace, call->id)),
                exact_label(call->duration, NS_IN_MS).text,
                call->stamped ? exact_label(call->start + offset, NS_IN_MS).text : "null",
                number_or_null(pass).text, number_or_null(slice_layer(segment, call)).text,
                phase_name(structure, segment->pattern, segment->phase), pattern, writing->module);
    }
    cJSON_free(pattern);
    return !ferror(writing->out);
}

static int64_t stream_first_time(const Stream *stream) {
    int64_t first = INT64_MAX;
    FOR_EACH_POINTER (thread, stream->threads)
        first = MIN(first, thread->timeline.origin + thread->timeline.first);
    return first;
}

void export_jsonl(FILE *out, const Profile *profile, int64_t only_pass) {
    Writing writing = {.out = out,
                       .trace = profile->trace,
                       .only_pass = only_pass,
                       .ops = {profile, describe_op, {0}},
                       .module = json_text_member("module", NULL)};
    FOR_EACH (structure, profile->structures) {
        writing.structure = structure;
        writing.first = stream_first_time(structure->stream);
        writing.stream = json_text_member("stream", writing.structure->stream->name);
        walk(&writing.structure->route, WITHOUT_SAMPLES, write_calls, &writing);
        cJSON_free(writing.stream);
    }
    cJSON_free(writing.module);
    fragments_free(&writing.ops);
}
