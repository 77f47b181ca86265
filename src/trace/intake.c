#include "trace/intake.h"

#include <sys/param.h>

#include "parse/mkl.h"
#include "trace/nesting.h"
#include "trace/remarks.h"
#include "trace/span_times.h"

enum { TORN_NS = 1000000, TORN_FACTOR = 20, SIBLINGS_SEARCHED = 1024, FEW_THREADS = 4 };

// The search goes on where it last ended, so that a log without timestamps is passed over once.
static const Event *next_stamped(Thread *thread) {
    const Window *window = &thread->window;
    thread->searched = MAX(MIN(thread->searched, window->end), window->first);
    thread->last_stamped = MIN(thread->last_stamped, window->end);
    for (; thread->searched < thread->last_stamped; thread->searched++) {
        const Event *call = window_at(window, thread->searched);
        if (call->stamped || call->new_run)
            return call;
    }
    return NULL;
}

static void note_kind(Thread *thread, const Op *op) {
    uint32_t kind = op->problem.invariant ^ op->op_kind;
    bool is_new = mkl_shows_threads(op);
    for (size_t i = 0; i < thread->kind_count; i++)
        is_new &= thread->kinds_of_op[i] != kind;
    if (is_new)
        thread->kinds_of_op[thread->kind_count++] = kind;
}

static void count_oldest_block(Trace *trace, Thread *thread) {
    size_t count = 0;
    Event *calls = window_take_block(&thread->window, &count);
    timeline_place(&thread->timeline, calls, count, next_stamped(thread));
    Tally logged = {0};
    for (const Event *call = calls; call < calls + count; call++) {
        thread->restarts += call->new_run;
        if (call->type != EVENT_CALL)
            continue;
        OpTotals *totals = &trace->totals.items[call->op];
        if (thread->kind_count < FEWEST_OPS_OF_MODEL)
            note_kind(thread, trace_op(trace, call->op));
        if (!totals->time.count || (call->line < totals->first_seen.line &&
                                    totals->first_seen.file == thread->stream->file)) {
            totals->first_ns = call->duration;
            totals->first_seen = (Spot){thread->stream->file, call->line};
        }
        sketch_add(&totals->time, call->duration);
        totals->last_line = thread->tid ? MAX(totals->last_line, call->line) : call->line;
        tally_add(&logged, (Tally){1, call->duration});
    }
    tally_add(&thread->logged, logged);
    if (timeline_elapsed(&thread->timeline) > MAX_TOTAL_NS)
        error_format(trace->failure, "%s: the timestamps are impossible: they span decades",
                     thread->stream->name);
    if (trace->keeps_calls && !error_is_set(trace->failure))
        events_append_block(&thread->events, calls, count, trace->failure);
}

static void adopt_children(Trace *trace, Thread *thread, const TimedRecord *record) {
    Event call = {record->timestamp,
                  record->duration,
                  record->line,
                  {record->op->id},
                  .stamped = record->timestamp != NO_TIMESTAMP,
                  .new_run = thread->restarted};
    FOR_EACH (inner, thread->inner)
        nesting_add_child(trace, call.op, inner);
    thread->inner.count = 0;
    if (op_can_enclose(record->op)) {
        nesting_adopt_children(trace, thread, &call);
        thread->restarted = call.new_run;
    }
}

// A program can print a log that was written long ago. When its lines arrived then says nothing.
static void check_clock(Thread *thread, Event *call) {
    Timeline *timeline = &thread->timeline;
    if (call->stamped && !call->arrived && thread->stream->recording && timeline->one_clock &&
        call->start < thread->stream->recording->start) {
        timeline->one_clock = false;
        for (size_t back = 0; back < window_count(&thread->window); back++) {
            Event *earlier = window_from_end(&thread->window, back);
            earlier->stamped &= !earlier->arrived;
            earlier->arrived = false;
        }
    }
    if (call->arrived && thread->stream->recording && !timeline->one_clock)
        call->stamped = call->arrived = false;
    timeline->has_arrivals |= call->arrived;
}

__attribute__((noinline)) static void make_room(Trace *trace, Thread *thread) {
    size_t share = thread->stream->threads.count > FEW_THREADS ? WINDOW_SIZE / 8 : WINDOW_SIZE;
    if (!window_grow(&thread->window, share))
        count_oldest_block(trace, thread);
}

// The caller fills in the rest. Writing it in place is much faster than copying a whole one in.
static inline Event *push_event(Trace *trace, Thread *thread, EventType type, int64_t time,
                                uint64_t line) {
    if (window_count(&thread->window) == thread->window.capacity)
        make_room(trace, thread);
    Event *event = window_push(&thread->window);
    *event = (Event){time, .line = line, .type = type, .stamped = time >= 0,
                     .new_run = thread->restarted};
    thread->restarted = false;
    return event;
}

// A marker counts only when a call follows it.
static void push_markers(Trace *trace, Thread *thread, uint64_t line) {
    if (thread->markers >> PASS_MARKER_SPAN & 1)
        push_event(trace, thread, EVENT_BEGIN, NO_TIMESTAMP, line)->span = PASS_MARKER_SPAN;
    if (thread->markers >> LAYER_MARKER_SPAN & 1)
        push_event(trace, thread, EVENT_BEGIN, NO_TIMESTAMP, line)->span = LAYER_MARKER_SPAN;
    thread->stream->has_pass_markers |= thread->markers >> PASS_MARKER_SPAN & 1;
    thread->markers = 0;
}

// A library's own clock is of use only while the stream has no other.
static void choose_clock(const Trace *trace, Thread *thread, Event *call, bool relative) {
    if (relative && (thread->stream->recording || thread->has_real_clock))
        call->stamped = false;
    for (size_t back = 1;
         !relative && !thread->has_real_clock && back < window_count(&thread->window); back++) {
        Event *earlier = window_from_end(&thread->window, back);
        if (earlier->type == EVENT_CALL && trace_op(trace, earlier->op)->source == SOURCE_ZENDNN)
            earlier->stamped = false;
    }
    thread->has_real_clock |= !relative;
}

// From 3.13 a GPU call has the time at which it was queued, and runs when the one before has.
static void wait_in_queue(Thread *thread, Event *call, const Op *op) {
    Queue *queue = &thread->queues[op->is.device_number % QUEUES];
    bool follows = call->start >= queue->last_queued && !call->new_run;
    queue->last_queued = call->start;
    call->start = follows ? MAX(call->start, queue->free) : call->start;
    queue->free = call->start + call->duration;
}

// Where writers tear each other's lines, a call can get the digits of another line for its time.
// It then outlasts the next line that was written, and far outlasts its op's other calls.
static bool has_torn_time(const Window *window, const TimedRecord *next) {
    const Event *last = window_from_end(window, 0);
    if (!last->stamped || last->arrived || next->timestamp == NO_TIMESTAMP ||
        next->timestamp + next->duration >= last->start + last->duration / 2 ||
        last->duration < TORN_NS)
        return false;
    size_t siblings = 0;
    for (size_t back = 1; back < window_count(window) && back < SIBLINGS_SEARCHED; back++) {
        const Event *other = window_from_end(window, back);
        bool alike = other->op == last->op && other->type == EVENT_CALL;
        if (alike && other->duration > last->duration / TORN_FACTOR)
            return false;
        siblings += alike;
    }
    return siblings > 0;
}

// What few calls need before they are added.
__attribute__((noinline)) static void prepare_for_call(Trace *trace, Thread *thread,
                                                       const TimedRecord *record) {
    if (trace->damaged && window_count(&thread->window) && has_torn_time(&thread->window, record)) {
        const Event *torn = window_from_end(&thread->window, 0);
        remarks_add_damage(
            trace, torn->line,
            "the next timestamp rules its time out, so it is the end of another line");
        thread->restarted |= torn->new_run;
        thread->window.end--;
    }
    if (thread->inner.count || op_can_enclose(record->op))
        adopt_children(trace, thread, record);
    if (record->timestamp != NO_TIMESTAMP && !record->relative)
        span_times_see_call(trace, thread,
                            record->timestamp - (record->arrived ? record->duration : 0),
                            record->timestamp + (record->arrived ? 0 : record->duration));
    if (thread->markers)
        push_markers(trace, thread, record->line);
}

// And what few need afterwards.
__attribute__((noinline)) static void settle_clock(const Trace *trace, Thread *thread, Event *call,
                                                   const TimedRecord *record) {
    const Op *op = record->op;
    if (record->relative || !thread->has_real_clock)
        choose_clock(trace, thread, call, record->relative);
    if (thread->stream->recording || record->arrived)
        check_clock(thread, call);
    if (op->is.device == DEVICE_GPU && !op->is.blas && op->op_kind != KIND_PARTITION &&
        !thread->stream->environment.waits_for_gpu)
        wait_in_queue(thread, call, op);
}

void intake_call(Trace *trace, Thread *thread, const TimedRecord *record) {
    const Op *op = record->op;
    if (trace->damaged | thread->inner.count | thread->has_span_times | thread->markers ||
        op_can_enclose(op))
        prepare_for_call(trace, thread, record);
    Event *call = push_event(trace, thread, EVENT_CALL, record->timestamp, record->line);
    call->duration = record->duration;
    call->op = op->id;
    call->weights = record->weights;
    call->lane = record->lane;
    call->arrived = record->arrived;
    if (record->timestamp == NO_TIMESTAMP)
        return;
    thread->last_stamped = thread->window.end;
    if (!record->arrived && !record->relative) {
        thread->timed_span_count = 0;
        thread->last_call_start = record->timestamp;
    }
    bool is_routine = record->arrived ? thread->timeline.has_arrivals && thread->timeline.one_clock
                                      : !thread->stream->recording;
    if (!is_routine || record->relative || !thread->has_real_clock || op->is.device == DEVICE_GPU)
        settle_clock(trace, thread, call, record);
}

static void push_span_event(Trace *trace, Thread *thread, EventType type, uint32_t span,
                            int64_t time, uint64_t line) {
    Event *event = push_event(trace, thread, type, time, line);
    event->span = span;
    thread->span_events++;
    if (time >= 0)
        span_times_see_span(trace, thread);
    if (!event->stamped)
        return;
    thread->has_span_times = true;
    thread->last_stamped = thread->window.end;
    choose_clock(trace, thread, event, false);
    check_clock(thread, event);
}

static void close_span(Trace *trace, Thread *thread, EventType type, int64_t time, uint64_t line) {
    uint32_t span = thread->open_spans.items[--thread->open_spans.count];
    if (thread->spans_shown > thread->open_spans.count) {
        thread->spans_shown--;
        push_span_event(trace, thread, type, span, time, line);
    }
}

static void cut_spans(Trace *trace, Thread *thread, size_t staying, uint64_t line) {
    for (OpenSpans *open = &thread->open_spans; open->count > staying;) {
        remarks_add_span_fault(trace, SPAN_LACKS_END, line,
                               trace_span(trace, open->items[open->count - 1])->name);
        close_span(trace, thread, EVENT_CUT, -1, line);
    }
}

void intake_span(Trace *trace, Thread *thread, uint64_t line, const RunRecord *record, bool shown) {
    OpenSpans *open = &thread->open_spans;
    SpanRecord span = record->span;
    span.name = slice_at_most(span.name, LONGEST_TEXT);
    size_t depth = open->count;
    size_t known = interner_count(&trace->spans.names);
    size_t staying = spans_staying(&trace->spans, open, &span);
    if (span.ends && staying == depth) {
        // What ends without ever having begun holds all that came before it.
        bool log_began_within =
            !depth && (!thread->span_events || known < interner_count(&trace->spans.names));
        thread->spans_from = log_began_within ? line : thread->spans_from;
        thread->stream->unbalanced += !log_began_within;
        remarks_add_span_fault(trace, SPAN_LACKS_BEGINNING, line,
                               trace_keep_text(trace, span.name));
        return;
    }
    thread->stream->unbalanced += depth - staying - span.ends;
    cut_spans(trace, thread, staying + span.ends, line);
    if (span.ends) {
        thread->stream->span_cost_ns += thread->spans_shown && span.cost_ns > 0 ? span.cost_ns : 0;
        close_span(trace, thread, EVENT_END, record->time, line);
    } else if (staying == DEEPEST_SPAN || MAX(trace->spans.all.count, known) >= MOST_SPANS) {
        error_format(trace->failure,
                     "%s:%llu: spans can nest %d deep and have %d names and sizes at most",
                     trace->files.items[thread->stream->file], (unsigned long long)line,
                     DEEPEST_SPAN, MOST_SPANS);
    } else {
        uint32_t id = spans_begin(&trace->spans, open, &span);
        if (shown && thread->spans_shown == staying) {
            thread->last_pass_line = thread->spans_shown++ ? thread->last_pass_line : line;
            push_span_event(trace, thread, EVENT_BEGIN, id, record->time, line);
        }
    }
}

void intake_pause(Trace *trace, Thread *thread, uint64_t line) {
    while (thread->spans_shown)
        push_span_event(trace, thread, EVENT_CUT, thread->open_spans.items[--thread->spans_shown],
                        -1, line);
    thread->restarted = thread->window.end > 0;
    thread->markers = 0;
}

void intake_gap(Trace *trace, Thread *thread, uint64_t line) {
    intake_pause(trace, thread, line);
    thread->open_spans.count = 0;
    thread->starts_whole &= thread->window.end > 0;
}

void intake_finish(Trace *trace, Thread *thread, uint64_t line) {
    cut_spans(trace, thread, 0, line);
    while (window_count(&thread->window) && !error_is_set(trace->failure))
        count_oldest_block(trace, thread);
    free(thread->window.events);
    thread->window = (Window){0};
    timeline_finish(&thread->timeline);
}
