#include "profile/walk.h"

#include <sys/param.h>

enum { SLICES_PER_BATCH = 128, MARKS_PER_BATCH = 2048 };

typedef struct {
    const Route *route;
    SliceVisitor *visitor;
    void *context;
    bool stopped;
    Segment segment;
    TimeSlice slices[SLICES_PER_BATCH];
    size_t count;
    SampleMark marks[MARKS_PER_BATCH];
    size_t mark_count;

    StepSpan steps[STEP_SPANS_PER_BLOCK];
    size_t step_count;
    size_t next_step;
    size_t next_block;
    StepSpan step; // counts down its events

    bool begins_run; // the next event does
    bool resumes;    // an excerpt, so the next gap is left out
    bool restarted;
    bool is_warm;
    int64_t warm_since; // the process, on the log's clock
    bool was_warm;      // before this segment
    bool run_has_work;
    bool awaits_timestamp;
    int64_t passes;
    int64_t layers;
    uint64_t in_run[MOST_PATTERNS];    // passes so far
    int64_t cold_until[MOST_PATTERNS]; // on the log's clock: the end of the last that warms it up
    bool warms_up;                     // the open segment does

    uint32_t open[DEEPEST_SPAN + 1]; // spans by depth, after NO_SPAN
    size_t depth;
    bool pass_is_timed; // by its span

    int64_t frontier;
    Coverage coverage; // only where calls overlap

    const Function *functions; // NULL without samples
    int64_t origin;
    bool mkl_is_logged;
    bool has_module_ops;
    bool after_estimate; // the latest call has only an estimated start
    SampleCursor samples;
    Event events[EVENTS_PER_BLOCK];
} Walk;

static void flush(Walk *walk) {
    walk->segment.marks = walk->marks;
    walk->segment.mark_count = walk->mark_count;
    if (walk->count && !walk->stopped)
        walk->stopped = !walk->visitor(walk->context, &walk->segment, walk->slices, walk->count);
    walk->count = walk->mark_count = 0;
}

// The next slice is filled in where it will be visited.
static inline TimeSlice *open_slice(Walk *walk) {
    return &walk->slices[walk->count];
}

static inline void close_slice(Walk *walk) {
    if (++walk->count == SLICES_PER_BATCH)
        flush(walk);
}

// More samples than a batch holds go ahead of their slice, with one that takes no time.
static void send_marks_ahead(Walk *walk) {
    TimeSlice slice = *open_slice(walk);
    *open_slice(walk) = (TimeSlice){slice.start,          .line = slice.line,
                                    .span = slice.span,   .next_span = slice.next_span,
                                    .slot = slice.slot,   .layer = slice.layer,
                                    .marks = slice.marks, .type = SLICE_GAP};
    walk->count++;
    flush(walk);
    slice.marks = 0;
    *open_slice(walk) = slice;
}

// MKL's calls are placed some tens of microseconds late. Around them, a function that can only be
// inside such a call, or only outside, knows better than the clock.
static inline bool is_in_call(const Walk *walk, const Sample *sample, int64_t calls_end,
                              bool is_estimate) {
    FunctionKind kind = walk->functions[sample->function].kind;
    return (kind.in_mkl_product && walk->mkl_is_logged) ||
           (sample->time - walk->origin < calls_end && !(is_estimate && kind.never_in_blas));
}

static bool is_modules_op(Walk *walk) {
    const TimeSlice *slice = open_slice(walk);
    return walk->has_module_ops && slice->type == SLICE_CALL &&
           trace_op(walk->route->trace, slice->id)->source == SOURCE_MODULE;
}

// Gives the open slice the samples of its gap, which starts at `from`, and of its call. One that
// cannot be the call's is the next gap's, and waits for that.
static inline void take_samples(Walk *walk, int64_t from, int64_t until, bool is_estimate) {
    int64_t start = open_slice(walk)->start + walk->origin;
    for (const Sample *sample;
         (sample = sample_cursor_next(&walk->samples, until + walk->origin));) {
        bool in_gap = sample->time < start;
        bool in_call = in_gap ? is_in_call(walk, sample, from, walk->after_estimate)
                              : is_in_call(walk, sample, until, is_estimate);
        if (!in_gap && !in_call) {
            sample_cursor_put_back(&walk->samples);
            break;
        }
        walk->segment.samples.count++;
        walk->segment.samples.weight += sample->weight;
        if (in_call && !function_holds_up(&walk->functions[sample->function]) &&
            !is_modules_op(walk))
            continue;
        if (walk->mark_count == MARKS_PER_BATCH)
            send_marks_ahead(walk);
        walk->marks[walk->mark_count++] = (SampleMark){
            sample->function % MOST_FUNCTIONS, sample->weight % (1 << WEIGHT_BITS), in_call};
        open_slice(walk)->marks++;
    }
    walk->after_estimate = is_estimate;
}

static void skip_samples(Walk *walk, int64_t until) {
    while (walk->functions && sample_cursor_next(&walk->samples, until + walk->origin)) {
    }
}

// Time in which there is no event.
static void add_pause(Walk *walk, Segment pause, int64_t from, int64_t until) {
    if (until <= from)
        return;
    flush(walk);
    Segment interrupted = walk->segment;
    pause.thread = interrupted.thread;
    pause.pattern = NO_PATTERN;
    pause.pass = -1;
    pause.samples = interrupted.samples;
    walk->segment = pause;
    *open_slice(walk) = (TimeSlice){until, .gap = until - from, .slot = NO_SLOT, .layer = NO_LAYER,
                                    .type = SLICE_GAP};
    if (walk->functions)
        take_samples(walk, from, until, walk->after_estimate);
    walk->count++;
    flush(walk);
    interrupted.samples = walk->segment.samples;
    walk->segment = interrupted;
}

// The first passes of a process are its warm-up, and so are those that other threads begin
// meanwhile.
static void begin_pass(Walk *walk, Segment *segment, SegmentType type, int64_t time) {
    const FoundPattern *found = &walk->route->segments.patterns.items[segment->pattern];
    const Outline *outline = &found->outline;
    const Pacing *pacing = &walk->route->pacing[segment->pattern];
    uint64_t warm = pacing->warm_passes;
    bool counted = type != SEGMENT_HEADLESS;
    if (basis_knows_passes(outline->basis) && counted)
        segment->pass = walk->passes++;
    if (outline->basis == BASIS_LAYERS_ONLY) {
        segment->first_layer = counted ? walk->layers : -1;
        walk->layers += counted ? (int64_t)outline->layers.count : 0;
    }
    walk->warms_up = walk->in_run[segment->pattern]++ < (walk->restarted ? MIN(warm, 1) : warm);
    bool cold =
        walk->warms_up || (segment->thread->tid && time < walk->cold_until[segment->pattern]);
    segment->measured = type == SEGMENT_PASS && !cold;
    cold |= pacing->is_prelude && found->passes == 1 && outline->purpose == PURPOSE_ANY;
    segment->phase = type != SEGMENT_PASS                  ? PHASE_PARTIAL
                     : outline->purpose == PURPOSE_PREFILL ? PHASE_PREFILL
                     : cold                                ? PHASE_WARM_UP
                                                           : PHASE_STEADY;
}

// A lone prefill is measured for want of a better one, but it is still the run's first pass.
static bool ends_warm_up(const Route *route, const Segment *segment) {
    return segment->measured && !route->pacing[segment->pattern].is_prelude &&
           !(segment->phase == PHASE_PREFILL && segment->first_of_run);
}

static void end_segment(Walk *walk) {
    flush(walk);
    if (walk->warms_up)
        walk->cold_until[walk->segment.pattern] = walk->frontier + walk->origin;
    walk->warms_up = false;
}

static void begin_segment(Walk *walk, int64_t time) {
    const Route *route = walk->route;
    Segment *segment = &walk->segment;
    SegmentType type = walk->step.begins;
    end_segment(walk);
    if (walk->begins_run) {
        memset(walk->in_run, 0, sizeof walk->in_run);
        memset(walk->cold_until, 0, sizeof walk->cold_until);
        walk->run_has_work = false;
    }
    walk->was_warm = walk->is_warm;
    *segment = (Segment){segment->index + 1,
                         segment->thread,
                         type == SEGMENT_UNEXPLAINED ? PHASE_UNEXPLAINED : PHASE_SETUP,
                         walk->step.pattern,
                         .pass = -1,
                         .first_of_run = !walk->run_has_work,
                         .samples = segment->samples};
    bool was_stopped =
        segment->index < route->was_stopped.count && route->was_stopped.items[segment->index];
    if (segment->pattern != NO_PATTERN)
        begin_pass(walk, segment, was_stopped && type == SEGMENT_PASS ? SEGMENT_UNFINISHED : type,
                   time);
    walk->is_warm |= route->work_is_in_passes
                         ? ends_warm_up(route, segment)
                         : type != SEGMENT_SETUP && segment->phase != PHASE_WARM_UP;
    walk->warm_since = walk->is_warm ? MIN(walk->warm_since, time) : walk->warm_since;
    // A prelude has its own steady passes, before the warm-up of the rest.
    segment->after_warm_up = walk->is_warm || segment->phase == PHASE_STEADY;
    segment->steady = segment->phase == PHASE_STEADY ||
                      (segment->phase == PHASE_UNEXPLAINED && segment->after_warm_up &&
                       route->unexplained_is_steady && !was_stopped);
    walk->run_has_work |= segment->pattern != NO_PATTERN || segment->steady;
    walk->awaits_timestamp = segment->pattern == NO_PATTERN || !walk->pass_is_timed;
}

static void begin_step(Walk *walk, const Event *first) {
    if (walk->next_step == walk->step_count) {
        walk->step_count =
            segments_read_block(&walk->route->segments, walk->next_block++, walk->steps);
        walk->next_step = 0;
    }
    walk->stopped |= !walk->step_count;
    walk->step = walk->steps[walk->next_step++];
    if (walk->step.begins && !walk->stopped)
        begin_segment(walk, first->start + walk->origin);
}

// How much of the gap at a segment's first timestamp is not its own. Calls without a timestamp
// follow the one before at once, so a pause shows at the first with one.
static int64_t idle_part(const Walk *walk, int64_t gap) {
    const Segment *segment = &walk->segment;
    if (segment->first_of_run && (segment->pattern != NO_PATTERN || segment->steady))
        return gap;
    const Pacing *pacing =
        segment->pattern == NO_PATTERN ? NULL : &walk->route->pacing[segment->pattern];
    return pacing && gap > pacing->longest_pause ? gap - pacing->usual_pause : 0;
}

// Returns whether a pass begins. Between passes that have spans, all that is not a call is idle
// time.
static bool follow_span(Walk *walk, const Event *event, TimeSlice *slice) {
    const Route *route = walk->route;
    const Span *span = trace_span(route->trace, event->span);
    bool begins = event->type == EVENT_BEGIN;
    slice->type = SLICE_GAP;
    slice->id = 0;
    if (event->line <= MAX(route->spans_from, walk->segment.thread->spans_from) ||
        !route_has_spans(route))
        return false;
    slice->type = begins ? SLICE_BEGIN : SLICE_END;
    slice->next_span = begins ? event->span : NO_SPAN;
    walk->depth = spans_module_of(&route->trace->spans, span)->depth + begins;
    if (begins)
        walk->open[walk->depth] = event->span;
    if (begins && span->level == SPAN_OF_PASS)
        walk->pass_is_timed = event->stamped;
    return begins && span->level == SPAN_OF_PASS;
}

// Takes the time that is no pass's out of the slice's gap, which starts at `from`.
static void take_pause(Walk *walk, TimeSlice *slice, int64_t from, bool begins_pass) {
    slice->leads = walk->awaits_timestamp && slice->stamped;
    walk->awaits_timestamp &= !slice->stamped;
    if (walk->resumes && slice->stamped) {
        walk->resumes = false;
        slice->gap = MIN(slice->gap, 0);
        skip_samples(walk, slice->start);
    }
    int64_t idle = begins_pass ? slice->gap : slice->leads ? idle_part(walk, slice->gap) : 0;
    if (idle <= 0)
        return;
    const Segment *segment = &walk->segment;
    add_pause(walk,
              (Segment){.phase = segment->first_of_run ? PHASE_SETUP : PHASE_IDLE,
                        .after_warm_up = begins_pass ? segment->after_warm_up : walk->was_warm},
              from, from + idle);
    slice->gap -= idle;
}

static inline void take_event(Walk *walk, const Event *event, bool has_overlaps) {
    bool opens = !walk->step.calls;
    if (opens)
        begin_step(walk, event);
    walk->step.calls--;
    walk->begins_run = false;
    int64_t from = walk->frontier;
    int64_t end = event->start + event->duration;
    int64_t busy = has_overlaps && event->duration
                       ? coverage_add(&walk->coverage, event->start, end)
                       : event->duration;
    walk->frontier = MAX(from, end);
    *open_slice(walk) = (TimeSlice){event->start,
                                    event->duration,
                                    busy,
                                    walk->frontier - from - busy,
                                    event->line,
                                    event->op,
                                    walk->open[walk->depth],
                                    NO_SPAN,
                                    walk->step.slot,
                                    walk->step.layer,
                                    0,
                                    SLICE_CALL,
                                    event->stamped,
                                    opens,
                                    false};
    bool begins_pass = event->type != EVENT_CALL && follow_span(walk, event, open_slice(walk));
    if (begins_pass || (event->stamped && (walk->awaits_timestamp || walk->resumes))) {
        TimeSlice slice = *open_slice(walk);
        take_pause(walk, &slice, from, begins_pass);
        *open_slice(walk) = slice;
    }
    if (walk->functions)
        take_samples(walk, from, walk->frontier, event->arrived);
    close_slice(walk);
}

static void take_events(Walk *walk) {
    const Route *route = walk->route;
    bool has_overlaps = walk->segment.thread->timeline.has_overlaps;
    for (uint64_t block = 0; !walk->stopped; block++) {
        size_t count = events_read_block(&walk->segment.thread->events, block, walk->events,
                                         route->segments.failure);
        for (const Event *event = walk->events; event < walk->events + count; event++) {
            if (event->new_run) {
                walk->begins_run = walk->restarted = true;
                walk->resumes = route->trace->is_excerpt;
            }
            if (!event_is_marker(event))
                take_event(walk, event, has_overlaps);
        }
        if (!count)
            break;
    }
    end_segment(walk);
}

// A recording goes on before the first event and after the last, unless --from or --until cut it.
static void take_thread(Walk *walk, const Thread *thread) {
    const Route *route = walk->route;
    const Stream *stream = route->stream;
    const Recording *recording = thread_recording(thread);
    const int64_t *work = route->unlogged_work;
    bool to_the_ends = recording && !(route->trace->is_excerpt && stream->events);
    bool opens = thread == stream_first_worker(stream);
    int64_t start = recording ? recording_first_time(recording) - walk->origin : 0;
    walk->frontier = stream->events ? thread->timeline.first : start;
    skip_samples(walk, to_the_ends && opens ? start : walk->frontier);
    if (to_the_ends && opens)
        add_pause(walk, (Segment){.phase = PHASE_SETUP}, start, walk->frontier);
    take_events(walk);
    if (opens && work[1] > work[0]) {
        add_pause(walk, (Segment){.phase = PHASE_SETUP}, walk->frontier, work[0]);
        add_pause(walk,
                  (Segment){.phase = PHASE_UNEXPLAINED, .after_warm_up = true, .steady = true},
                  work[0], work[1]);
        walk->frontier = work[1];
    }
    bool has_work = stream->events > route->strays || work[1];
    if (to_the_ends && (stream_worker_count(stream) > 1 ? thread == stream->last_to_end : opens))
        add_pause(walk, (Segment){.phase = has_work ? PHASE_EXIT : PHASE_UNEXPLAINED},
                  walk->frontier, recording->end - walk->origin);
}

static void begin_thread(Walk *walk, const Thread *thread, Sampling sampling) {
    const Thread *before = walk->segment.thread;
    walk->segment.thread = thread;
    walk->origin = thread->timeline.origin;
    if (!before || before->process != thread->process) {
        walk->begins_run = true;
        walk->restarted = before && before->did_work;
        walk->warm_since = INT64_MAX;
    }
    walk->is_warm = walk->warm_since <= walk->origin + thread->timeline.first;
    walk->depth = walk->coverage.count = 0;
    walk->resumes = false;
    bool sampled = sampling == WITH_SAMPLES && !sample_list_is_empty(thread->samples);
    walk->functions = sampled ? thread->stream->recording->functions.items : NULL;
    walk->samples = (SampleCursor){thread->samples, walk->route->segments.failure, .block = 0};
}

void walk(const Route *route, Sampling sampling, SliceVisitor *visitor, void *context) {
    AUTO_FREE Walk *state = alloc_zeroed(1, sizeof *state);
    state->route = route;
    state->visitor = visitor;
    state->context = context;
    for (size_t id = 0; route->stream->recording && id < trace_op_count(route->trace); id++) {
        state->mkl_is_logged |= trace_op(route->trace, id)->source == SOURCE_MKL;
        state->has_module_ops |= trace_op(route->trace, id)->source == SOURCE_MODULE;
    }
    FOR_EACH_POINTER (thread, route->stream->threads) {
        if (state->stopped)
            break;
        begin_thread(state, thread, sampling);
        take_thread(state, thread);
    }
}
