#include "report/export/formats.h"

#include <sys/param.h>

#include "model/cost.h"
#include "report/export/fragments.h"

enum { NS_IN_US = 1000, MOST_TRACKS = 1024, SAMPLE_TRACK = MOST_TRACKS, SPAN_TRACK };

// A pass or a layer that is open on the first track.
typedef struct {
    bool open;
    int64_t key;
    int64_t start;
    Label name;
} Frame;

typedef struct {
    FILE *out;
    const Trace *trace;
    const Structure *structure;
    size_t process;
    int64_t only_pass;
    int64_t offset; // from the stream's timeline to the file's
    Fragments ops;
    ARRAY(int64_t) tracks; // when each is free again
    int64_t frontier;
    Frame pass;
    Frame layer;
    const char *separator;
    int64_t shown_from; // the part of the stream's timeline that has been written
    int64_t span_starts[DEEPEST_SPAN];
} Writing;

static void describe_op(const Op *op, OpClass op_class, cJSON *object) {
    json_add_text(object, "name", op_name(op).text);
    json_add_text(object, "cat", class_name(op_class));
    cJSON *arguments = json_add_object(object, "args");
    json_add_text(arguments, "shape", op->shape);
    json_add_text(arguments, "impl", op->impl);
    json_add_text(arguments, "dtype", op->tensors->types);
    json_add_number(arguments, "flops", op_flops(op));
}

static void write_name(Writing *writing, const char *what, size_t track, const char *name) {
    cJSON *event = alloc_checked(cJSON_CreateObject());
    json_add_text(event, "name", what);
    json_add_text(event, "ph", "M");
    json_add_number(event, "pid", (double)writing->process);
    json_add_number(event, "tid", (double)track + 1);
    json_add_text(json_add_object(event, "args"), "name", name);
    fputs(writing->separator, writing->out);
    json_write_compact(writing->out, event);
    writing->separator = ",\n";
}

static void write_slice(Writing *writing, size_t track, int64_t start, int64_t end,
                        const char *members) {
    fprintf(writing->out, ",\n{\"ph\":\"X\",\"pid\":%zu,\"tid\":%zu,\"ts\":%s,\"dur\":%s,%s}",
            writing->process, track + 1, exact_label(start + writing->offset, NS_IN_US).text,
            exact_label(end - start, NS_IN_US).text, members);
}

static void close_frame(Writing *writing, Frame *frame) {
    if (frame->open) {
        writing->tracks.items[0] = MAX(frame->start, writing->frontier);
        write_slice(writing, 0, frame->start, writing->tracks.items[0],
                    FORMATTED("\"cat\":\"structure\",\"name\":\"%s\"", frame->name.text));
    }
    frame->open = false;
}

static void open_frame(Writing *writing, Frame *frame, int64_t key, int64_t start, Label name) {
    writing->tracks.items[0] = MAX(writing->tracks.items[0], start);
    *frame = (Frame){true, key, writing->tracks.items[0], name};
}

static void update_frames(Writing *writing, const Segment *segment, const TimeSlice *slice) {
    int64_t layer = slice_layer(segment, slice);
    int64_t pass = segment->pass;
    bool new_pass = writing->pass.open && writing->pass.key != pass;
    if (new_pass || writing->layer.key != layer)
        close_frame(writing, &writing->layer);
    if (new_pass)
        close_frame(writing, &writing->pass);
    if (pass >= 0 && !writing->pass.open)
        open_frame(writing, &writing->pass, pass, slice->start,
                   label_printf("pass %lld (%s)", (long long)pass,
                                phase_name(writing->structure, segment->pattern, segment->phase)));
    if (layer >= 0 && !writing->layer.open)
        open_frame(writing, &writing->layer, layer, slice->start,
                   label_printf("layer %lld", (long long)layer));
}

static size_t free_track(Writing *writing, const TimeSlice *call) {
    size_t track = 0;
    while (track < writing->tracks.count && track + 1 < MOST_TRACKS &&
           writing->tracks.items[track] > call->start)
        track++;
    if (track == writing->tracks.count) {
        ARRAY_PUSH(writing->tracks, 0);
        write_name(writing, "thread_name", track, FORMATTED("overlapping calls %zu", track));
    }
    writing->tracks.items[track] = call->start + call->duration;
    return track;
}

static void write_span(Writing *writing, const TimeSlice *slice) {
    const Span *span =
        trace_span(writing->trace, slice->type == SLICE_BEGIN ? slice->next_span : slice->span);
    const Module *module = spans_module_of(&writing->trace->spans, span);
    int64_t *start = &writing->span_starts[module->depth];
    if (slice->type == SLICE_BEGIN) {
        *start = writing->frontier;
        return;
    }
    cJSON *object = alloc_checked(cJSON_CreateObject());
    json_add_text(object, "name", span->name);
    json_add_text(object, "cat", "module");
    json_add_text(json_add_object(object, "args"), "type", module->type);
    char *members = json_members(object);
    write_slice(writing, SPAN_TRACK, *start, writing->frontier, members);
    cJSON_free(members);
}

static bool write_calls(void *context, const Segment *segment, const TimeSlice *slices,
                        size_t count) {
    Writing *writing = context;
    int64_t pass = segment->pass;
    if (!segment->index)
        return true;
    if (writing->only_pass >= 0 && pass != writing->only_pass) {
        // A pass's own span begins at the end of the last slice before it.
        writing->span_starts[0] = slices[count - 1].start;
        return pass < writing->only_pass;
    }
    for (const TimeSlice *slice = slices; slice < slices + count; slice++) {
        writing->shown_from = MIN(writing->shown_from, slice->start - MAX(slice->gap, 0));
        if (slice->type == SLICE_CALL) {
            update_frames(writing, segment, slice);
            write_slice(writing, free_track(writing, slice), slice->start,
                        slice->start + slice->duration,
                        fragment_of(&writing->ops, trace_op(writing->trace, slice->id)));
        }
        writing->frontier = MAX(writing->frontier, slice->start + slice->duration);
        if (slice->type == SLICE_BEGIN || (slice->type == SLICE_END && slice->span != NO_SPAN))
            write_span(writing, slice);
    }
    return !ferror(writing->out);
}

static void write_function(Writing *writing, const Function *function, int64_t start, int64_t end) {
    cJSON *object = alloc_checked(cJSON_CreateObject());
    json_add_text(object, "name", function->name ? function->name : "unknown");
    json_add_text(object, "cat", "sample");
    cJSON *arguments = json_add_object(object, "args");
    json_add_text(arguments, "class", wall_class_name(function->kind.wall_class));
    json_add_text(arguments, "library", function->library);
    char *members = json_members(object);
    write_slice(writing, SAMPLE_TRACK, start, end, members);
    cJSON_free(members);
}

// A sample stands for the period before it, and a run of samples of one function is one slice.
static void write_samples(Writing *writing, const Thread *thread) {
    const Recording *recording = thread_recording(thread);
    SampleCursor cursor = {recording, writing->trace->failure, .block = 0};
    if (recording_has_samples(recording))
        write_name(writing, "thread_name", SAMPLE_TRACK, "samples");
    const Function *function = NULL;
    int64_t start = 0;
    int64_t end = MAX(writing->shown_from, -writing->offset);
    for (const Sample *sample;
         (sample = sample_cursor_next(&cursor, writing->frontier + thread->timeline.origin));) {
        const Function *sampled = &recording->functions.items[sample->function];
        int64_t time = sample->time - thread->timeline.origin;
        if (time <= end)
            continue;
        if (sampled != function || time - end > 2 * (int64_t)SAMPLE_PERIOD_NS) {
            if (function)
                write_function(writing, function, start, end);
            function = sampled;
            start = MAX(end, time - SAMPLE_PERIOD_NS);
        }
        end = time;
    }
    if (function)
        write_function(writing, function, start, end);
}

// The processes of one file share a clock, and keep their places relative to each other.
static int64_t offset_of(const Trace *trace, const Thread *thread) {
    int64_t own = thread->timeline.origin + thread->timeline.first;
    int64_t earliest = own;
    for (size_t i = 0;
         thread->timeline.stamped_calls && !thread->restarts && i < trace->threads.count; i++) {
        const Thread *other = trace->threads.items[i];
        if (other->process->file == thread->process->file && other->timeline.stamped_calls &&
            !other->restarts)
            earliest = MIN(earliest, other->timeline.origin + other->timeline.first);
    }
    return own - earliest - thread->timeline.first;
}

void export_perfetto(FILE *out, const Profile *profile, int64_t only_pass) {
    Writing writing = {.out = out,
                       .trace = profile->trace,
                       .only_pass = only_pass,
                       .ops = {profile, describe_op, {0}},
                       .separator = "\n"};
    fprintf(out, "{\"format_version\":%d,\"displayTimeUnit\":\"ms\",\"traceEvents\":[",
            JSON_FORMAT_VERSION);
    for (size_t i = 0; i < profile->structures.count; i++) {
        const Structure *structure = writing.structure = &profile->structures.items[i];
        const Thread *thread = structure->thread;
        writing.process = i + 1;
        writing.offset = offset_of(profile->trace, thread);
        writing.frontier = thread->timeline.first;
        writing.shown_from = INT64_MAX;
        writing.tracks.count = 0;
        ARRAY_PUSH(writing.tracks, writing.frontier);
        write_name(&writing, "process_name", 0, thread->process->name);
        write_name(&writing, "thread_name", 0,
                   !structure->timed ? "calls laid end to end: the log has no timestamps"
                   : thread->timeline.unstamped_calls
                       ? "calls (those without timestamps placed by order)"
                       : "calls");
        if (structure_has_spans(structure))
            write_name(&writing, "thread_name", SPAN_TRACK, "modules");
        walk(&structure->route, WITHOUT_SAMPLES, write_calls, &writing);
        close_frame(&writing, &writing.layer);
        close_frame(&writing, &writing.pass);
        write_samples(&writing, thread);
    }
    fputs("\n]}\n", out);
    free(writing.tracks.items);
    fragments_free(&writing.ops);
}
