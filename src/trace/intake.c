#include "trace/intake.h"

#include <sys/param.h>

#include "trace/nesting.h"

static void count_oldest_block(Trace *trace, Stream *stream) {
    size_t count = 0;
    Call *calls = window_take_block(&stream->window, &count);
    timeline_place(&stream->timeline, calls, count);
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

static Call call_of(const TimedRecord *record, uint8_t flags) {
    return (Call){record->timestamp,
                  record->duration,
                  record->line,
                  record->op->id,
                  record->weights,
                  flags | (record->timestamp == NO_TIMESTAMP ? 0 : CALL_STAMPED) |
                      (record->arrived ? CALL_ARRIVED : 0),
                  record->thread};
}

static void adopt_children(Trace *trace, Stream *stream, const TimedRecord *record) {
    Call call = call_of(record, stream->next_flags);
    adopt_waiting(trace, stream, call.op, stream->inner.items, &stream->inner.count);
    if (op_can_enclose(record->op)) {
        adopt_waiting(trace, stream, call.op, stream->steps.items, &stream->steps.count);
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

static void push_call(Trace *trace, Stream *stream, Call call) {
    if (window_count(&stream->window) == WINDOW_SIZE)
        count_oldest_block(trace, stream);
    Call *pushed = window_push(&stream->window);
    *pushed = call;
    stream->next_flags = 0;
    if (stream->recording || call.flags & CALL_ARRIVED)
        check_clock(stream, pushed);
}

void intake_call(Trace *trace, Stream *stream, const TimedRecord *record) {
    if (stream->inner.count || op_can_enclose(record->op))
        adopt_children(trace, stream, record);
    push_call(trace, stream, call_of(record, stream->next_flags));
}

static void push_edge(Trace *trace, Stream *stream, uint32_t edge, int64_t time, uint64_t line) {
    uint8_t flags = (stream->next_flags & CALL_NEW_RUN) | CALL_EDGE | (time < 0 ? 0 : CALL_STAMPED);
    push_call(trace, stream, (Call){time, 0, line, edge, .flags = flags});
    stream->edges++;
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
