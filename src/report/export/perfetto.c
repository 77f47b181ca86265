#include "report/export/formats.h"

#include <sys/param.h>

#include "model/cost.h"
#include "report/export/fragments.h"

enum {
    NS_IN_US = 1000,
    MOST_TRACKS = 1024,
    SAMPLE_TRACK = MOST_TRACKS,
    SPAN_TRACK,
    TRACKS_PER_THREAD
};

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
    const Thread *thread; // that is being written, or NULL
    size_t process;
    size_t first_track; // of that thread
    int64_t earliest;   // on the clock of the stream's file
    int64_t only_pass;
    int64_t offset; // from the thread's timeline to the file's
    Fragments ops;
    ARRAY(int64_t) tracks; // when each is free again
    int64_t frontier;
    Frame pass;
    Frame layer;
    const char *separator;
    int64_t shown_from; // the part of the thread's timeline that has been written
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
    json_add_number(event, "tid", (double)(writing->first_track + track + 1));
    json_add_text(json_add_object(event, "args"), "name", name);
    fputs(writing->separator, writing->out);
    json_write_compact(writing->out, event);
    writing->separator = ",\n";
}

static void name_track(Writing *writing, size_t track, const char *name) {
    uint32_t tid = writing->thread->tid;
    write_name(writing, "thread_name", track, tid ? FORMATTED("thread %u: %s", tid, name) : name);
}

static void write_slice(Writing *writing, size_t track, int64_t start, int64_t end,
                        const char *members) {
    fprintf(writing->out, ",\n{\"ph\":\"X\",\"pid\":%zu,\"tid\":%zu,\"ts\":%s,\"dur\":%s,%s}",
            writing->process, writing->first_track + track + 1,
            exact_label(start + writing->offset, NS_IN_US).text,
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
        name_track(writing, track, FORMATTED("overlapping calls %zu", track));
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

static void switch_thread(Writing *writing, const Thread *thread);

static bool write_calls(void *context, const Segment *segment, const TimeSlice *slices,
                        size_t count) {
    Writing *writing = context;
    int64_t pass = segment->pass;
    if (!segment->index || (writing->only_pass >= 0 && pass > writing->only_pass))
        return !segment->index;
    if (segment->thread != writing->thread)
        switch_thread(writing, segment->thread);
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

// A sample stands for the time before it, and a run of samples of one function is one slice.
static void write_samples(Writing *writing, const Thread *thread) {
    const Recording *recording = thread_recording(thread);
    SampleCursor cursor = {thread->samples, writing->trace->failure, .block = 0};
    if (!sample_list_is_empty(thread->samples))
        name_track(writing, SAMPLE_TRACK, "samples");
    const Function *function = NULL;
    int64_t start = 0;
    int64_t end = MAX(writing->shown_from, -writing->offset);
    for (const Sample *sample;
         (sample = sample_cursor_next(&cursor, writing->frontier + thread->timeline.origin));) {
        const Function *sampled = &recording->functions.items[sample->function];
        int64_t time = sample->time - thread->timeline.origin;
        int64_t ns = (int64_t)sample->weight * SAMPLE_PERIOD_NS;
        if (time <= end)
            continue;
        if (sampled != function || time - end > 2 * ns) {
            if (function)
                write_function(writing, function, start, end);
            function = sampled;
            start = MAX(end, time - ns);
        }
        end = time;
    }
    if (function)
        write_function(writing, function, start, end);
}

static bool has_one_clock(const Thread *thread) {
    return thread->timeline.anchorings == 1 && (!thread->restarts || thread->process->pid);
}

// The threads of one file share a clock, and keep their places relative to each other.
static int64_t earliest_time(const Trace *trace, const Stream *stream) {
    int64_t earliest = INT64_MAX;
    FOR_EACH_POINTER (thread, trace->threads) {
        if (thread->stream->file == stream->file && has_one_clock(thread))
            earliest = MIN(earliest, thread->timeline.origin + thread->timeline.first);
    }
    return earliest;
}

// NULL only ends the thread before.
static void switch_thread(Writing *writing, const Thread *thread) {
    const Thread *before = writing->thread;
    if (before) {
        close_frame(writing, &writing->layer);
        close_frame(writing, &writing->pass);
        write_samples(writing, before);
    }
    writing->thread = thread;
    if (!thread)
        return;
    const Timeline *timeline = &thread->timeline;
    const Process *process = thread->process;
    bool is_new_process = !before || before->process != process;
    writing->process += is_new_process;
    writing->first_track = is_new_process ? 0 : writing->first_track + TRACKS_PER_THREAD;
    writing->offset =
        has_one_clock(thread) ? timeline->origin - writing->earliest : -timeline->first;
    writing->frontier = timeline->first;
    writing->shown_from = INT64_MAX;
    writing->tracks.count = 0;
    ARRAY_PUSH(writing->tracks, writing->frontier);
    if (is_new_process)
        write_name(writing, "process_name", 0,
                   process->pid ? process_label(process).text : thread->stream->name);
    name_track(writing, 0,
               !writing->structure->timed  ? "calls laid end to end: the log has no timestamps"
               : timeline->unstamped_calls ? "calls (those without timestamps placed by order)"
                                           : "calls");
    if (structure_has_spans(writing->structure))
        name_track(writing, SPAN_TRACK, "modules");
}

void export_perfetto(FILE *out, const Profile *profile, int64_t only_pass) {
    Writing writing = {.out = out,
                       .trace = profile->trace,
                       .only_pass = only_pass,
                       .ops = {profile, describe_op, {0}},
                       .separator = "\n"};
    fprintf(out, "{\"format_version\":%d,\"displayTimeUnit\":\"ms\",\"traceEvents\":[",
            JSON_FORMAT_VERSION);
    FOR_EACH (structure, profile->structures) {
        writing.structure = structure;
        writing.earliest = earliest_time(profile->trace, structure->stream);
        walk(&structure->route, WITHOUT_SAMPLES, write_calls, &writing);
        switch_thread(&writing, NULL);
    }
    fputs("\n]}\n", out);
    free(writing.tracks.items);
    fragments_free(&writing.ops);
}
