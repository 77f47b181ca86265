#include "trace/intake.h"

#include <sys/param.h>

#include "trace/nesting.h"
#include "trace/remarks.h"

enum { TORN_NS = 1000000, TORN_FACTOR = 20, SIBLINGS_SEARCHED = 1024 };

// The search goes on where it last ended, so that a log without timestamps is passed over once.
static const Call *next_stamped(Stream *stream) {
    const Window *window = &stream->window;
    stream->searched = MAX(MIN(stream->searched, window->end), window->first);
    stream->last_stamped = MIN(stream->last_stamped, window->end);
    for (; stream->searched < stream->last_stamped; stream->searched++) {
        const Call *call = &window->calls[stream->searched % WINDOW_SIZE];
        if (call->flags & (CALL_STAMPED | CALL_NEW_RUN))
            return call;
    }
    return NULL;
}

static void count_oldest_block(Trace *trace, Stream *stream) {
    size_t count = 0;
    Call *calls = window_take_block(&stream->window, &count);
    timeline_place(&stream->timeline, calls, count, next_stamped(stream));
    int64_t ns = 0;
    size_t edges = 0;
    for (const Call *call = calls; call < calls + count; call++) {
        stream->restarts += (call->flags & CALL_NEW_RUN) != 0;
        if (call->flags & CALL_EDGE) {
            edges++;
            continue;
        }
        OpTotals *totals = &trace->totals.items[call->op];
        if (!totals->time.count) {
            totals->first_ns = call->duration;
            totals->first_seen = (Spot){stream->file, call->line};
        }
        sketch_add(&totals->time, call->duration);
        totals->last_line = call->line;
        stream->has_pass_marks |= (call->flags & CALL_PASS_MARK) != 0;
        ns += call->duration;
    }
    tally_add(&stream->logged, (Tally){count - edges, ns});
    if (timeline_span(&stream->timeline) > MAX_TOTAL_NS)
        error_format(trace->failure, "%s: the timestamps are impossible: they span decades",
                     stream->name);
    if (trace->keeps_calls && !error_is_set(trace->failure))
        calls_append_block(&stream->calls, calls, count, trace->failure);
}

static void adopt_waiting(Trace *trace, const Stream *stream, uint32_t parent, const Call *calls,
                          size_t *count) {
    for (size_t i = 0; i < *count; i++)
        nesting_add_child(trace, stream, parent, &calls[i]);
    *count = 0;
}

static uint8_t flags_of(const TimedRecord *record) {
    return (record->timestamp == NO_TIMESTAMP ? 0 : CALL_STAMPED) |
           (record->arrived ? CALL_ARRIVED : 0);
}

static void adopt_children(Trace *trace, Stream *stream, const TimedRecord *record) {
    Call call = {record->timestamp, record->duration, record->line, record->op->id,
                 .flags = stream->next_flags | flags_of(record)};
    adopt_waiting(trace, stream, call.op, stream->inner.items, &stream->inner.count);
    if (op_can_enclose(record->op)) {
        nesting_adopt_children(trace, stream, &call);
        stream->next_flags = call.flags;
    }
}

// A program can print a log that was written long ago. When its lines arrived then says nothing.
static void check_clock(Stream *stream, Call *call) {
    Timeline *timeline = &stream->timeline;
    bool stamped = (call->flags & (CALL_STAMPED | CALL_ARRIVED)) == CALL_STAMPED;
    if (stamped && stream->recording && timeline->one_clock &&
        call->start < stream->recording->start) {
        timeline->one_clock = false;
        for (size_t back = 0; back < window_count(&stream->window); back++) {
            Call *earlier = window_from_end(&stream->window, back);
            earlier->flags &=
                (uint8_t)(earlier->flags & CALL_ARRIVED ? ~(CALL_STAMPED | CALL_ARRIVED) : ~0);
        }
    }
    if (call->flags & CALL_ARRIVED && stream->recording && !timeline->one_clock)
        call->flags &= (uint8_t) ~(CALL_STAMPED | CALL_ARRIVED);
    timeline->has_arrivals |= (call->flags & CALL_ARRIVED) != 0;
}

// The caller fills it in.
static Call *push_call(Trace *trace, Stream *stream) {
    if (window_count(&stream->window) == WINDOW_SIZE)
        count_oldest_block(trace, stream);
    return window_push(&stream->window);
}

// A library's own clock is of use only while the stream has no other.
static void choose_clock(const Trace *trace, Stream *stream, Call *call, bool relative) {
    if (relative && (stream->recording || stream->has_real_clock))
        call->flags &= (uint8_t)~CALL_STAMPED;
    for (size_t back = 1;
         !relative && !stream->has_real_clock && back < window_count(&stream->window); back++) {
        Call *earlier = window_from_end(&stream->window, back);
        if (!(earlier->flags & CALL_EDGE) && trace_op(trace, earlier->op)->source == SOURCE_ZENDNN)
            earlier->flags &= (uint8_t)~CALL_STAMPED;
    }
    stream->has_real_clock |= !relative;
}

// From 3.13 a GPU call has the time at which it was queued, and runs when the one before has.
static void wait_in_queue(Stream *stream, Call *call, const Op *op) {
    Queue *queue = &stream->queues[op->is.device_number % QUEUES];
    bool follows = call->start >= queue->last_queued && !(call->flags & CALL_NEW_RUN);
    queue->last_queued = call->start;
    call->start = follows ? MAX(call->start, queue->free) : call->start;
    queue->free = call->start + call->duration;
}

// Where writers tear each other's lines, a call can get the digits of another line for its time.
// It then outlasts the next line that was written, and far outlasts its op's other calls.
static bool has_torn_time(const Window *window, const TimedRecord *next) {
    const Call *last = window_from_end(window, 0);
    if ((last->flags & (CALL_STAMPED | CALL_ARRIVED)) != CALL_STAMPED ||
        next->timestamp == NO_TIMESTAMP ||
        next->timestamp + next->duration >= last->start + last->duration / 2 ||
        last->duration < TORN_NS)
        return false;
    size_t siblings = 0;
    for (size_t back = 1; back < window_count(window) && back < SIBLINGS_SEARCHED; back++) {
        const Call *other = window_from_end(window, back);
        bool alike = other->op == last->op && !(other->flags & CALL_EDGE);
        if (alike && other->duration > last->duration / TORN_FACTOR)
            return false;
        siblings += alike;
    }
    return siblings > 0;
}

void intake_call(Trace *trace, Stream *stream, const TimedRecord *record) {
    const Op *op = record->op;
    if (trace->damaged && window_count(&stream->window) && has_torn_time(&stream->window, record)) {
        const Call *torn = window_from_end(&stream->window, 0);
        remarks_add_damage(
            trace, torn->line,
            "the next timestamp rules its time out, so it is the end of another line");
        stream->next_flags |= torn->flags & (CALL_NEW_RUN | CALL_PASS_MARK | CALL_LAYER_MARK);
        stream->window.end--;
    }
    if (stream->inner.count || op_can_enclose(op))
        adopt_children(trace, stream, record);
    Call *call = push_call(trace, stream);
    call->start = record->timestamp;
    call->duration = record->duration;
    call->line = record->line;
    call->op = op->id;
    call->weights = record->weights;
    call->flags = stream->next_flags | flags_of(record);
    call->thread = record->thread;
    stream->next_flags = 0;
    if (record->timestamp == NO_TIMESTAMP)
        return;
    stream->last_stamped = stream->window.end;
    if (record->relative || !stream->has_real_clock)
        choose_clock(trace, stream, call, record->relative);
    if (stream->recording || record->arrived)
        check_clock(stream, call);
    if (op->is.device == DEVICE_GPU && !op->is.blas && op->op_kind != KIND_PARTITION &&
        !stream->environment.waits_for_gpu)
        wait_in_queue(stream, call, op);
}

static void push_edge(Trace *trace, Stream *stream, uint32_t edge, int64_t time, uint64_t line) {
    uint8_t flags = (stream->next_flags & CALL_NEW_RUN) | CALL_EDGE | (time < 0 ? 0 : CALL_STAMPED);
    Call *call = push_call(trace, stream);
    *call = (Call){time, 0, line, edge, .flags = flags};
    stream->next_flags = 0;
    stream->edges++;
    if (time < 0)
        return;
    stream->last_stamped = stream->window.end;
    choose_clock(trace, stream, call, false);
    check_clock(stream, call);
}

static void close_span(Trace *trace, Stream *stream, bool implied, int64_t time, uint64_t line) {
    uint32_t edge = spans_end(&trace->spans, &stream->open_spans, implied);
    if (stream->spans_shown > stream->open_spans.edges.count) {
        stream->spans_shown--;
        push_edge(trace, stream, edge, time, line);
    }
}

static void note_imbalance(Trace *trace, Stream *stream, uint64_t line, const char *name,
                           bool lacks_end) {
    if (trace->unbalanced < IMBALANCES_KEPT)
        trace->imbalances[trace->unbalanced] = (Imbalance){{stream->file, line}, name, lacks_end};
    trace->unbalanced++;
}

static void cut_spans(Trace *trace, Stream *stream, size_t staying, uint64_t line) {
    const Spans *spans = &trace->spans;
    for (OpenSpans *open = &stream->open_spans; open->edges.count > staying;) {
        note_imbalance(trace, stream, line,
                       spans->edges.items[open->edges.items[open->edges.count - 1]].name, true);
        close_span(trace, stream, true, -1, line);
    }
}

void intake_span(Trace *trace, Stream *stream, uint64_t line, const RunRecord *record, bool shown) {
    OpenSpans *open = &stream->open_spans;
    SpanRecord span = record->span;
    span.name.length = MIN(span.name.length, (size_t)LONGEST_TEXT);
    size_t depth = open->edges.count;
    size_t known = interner_count(&trace->spans.names);
    size_t staying = spans_staying(&trace->spans, open, &span);
    if (span.ends && staying == depth) {
        // What ends without ever having begun holds all that came before it.
        bool log_began_within =
            !depth && (!stream->edges || known < interner_count(&trace->spans.names));
        stream->spans_from = log_began_within ? line : stream->spans_from;
        stream->unbalanced += !log_began_within;
        note_imbalance(trace, stream, line, trace_keep_text(trace, span.name), false);
        return;
    }
    stream->unbalanced += depth - staying - span.ends;
    cut_spans(trace, stream, staying + span.ends, line);
    if (span.ends) {
        stream->span_cost_ns += stream->spans_shown && span.cost_ns > 0 ? span.cost_ns : 0;
        close_span(trace, stream, false, record->time, line);
    } else if (staying == DEEPEST_SPAN || MAX(trace->spans.edges.count, known) >= MOST_EDGES) {
        error_format(trace->failure,
                     "%s:%llu: spans can nest %d deep and have %d names and sizes at most",
                     trace->files.items[stream->file], (unsigned long long)line, DEEPEST_SPAN,
                     MOST_EDGES / 2);
    } else {
        uint32_t edge = spans_begin(&trace->spans, open, &span);
        if (shown && stream->spans_shown == staying) {
            stream->last_pass_line = stream->spans_shown++ ? stream->last_pass_line : line;
            push_edge(trace, stream, edge, record->time, line);
        }
    }
}

void intake_pause(Trace *trace, Stream *stream, uint64_t line) {
    for (; stream->spans_shown; stream->spans_shown--) {
        OpenSpans shown = {{stream->open_spans.edges.items, .count = stream->spans_shown}};
        push_edge(trace, stream, spans_end(&trace->spans, &shown, true), -1, line);
    }
    stream->next_flags = stream->window.end ? CALL_NEW_RUN : 0;
}

void intake_finish(Trace *trace, Stream *stream, uint64_t line) {
    cut_spans(trace, stream, 0, line);
    while (window_count(&stream->window) && !error_is_set(trace->failure))
        count_oldest_block(trace, stream);
    free(stream->window.calls);
    stream->window = (Window){0};
}
