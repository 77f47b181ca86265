#include "trace/span_times.h"

#include <sys/param.h>

#include "trace/remarks.h"

// Clocks are rounded. And where a span has no time, `run` fills in that at which it read the line.
enum { ROUNDING_NS = 10000, WHOLE_MS = 1000000, READING_LAG_NS = 20000000 };

static int64_t rounding_of(const Event *event) {
    return event->start % WHOLE_MS ? ROUNDING_NS : WHOLE_MS;
}

// NULL once it has left the window.
static Event *timed_span(const Thread *thread, size_t back) {
    if (back >= thread->timed_span_count)
        return NULL;
    uint64_t index = thread->timed_spans[thread->timed_span_count - 1 - back];
    return index >= thread->window.first ? window_at(&thread->window, index) : NULL;
}

static size_t count_later(const Thread *thread, int64_t time) {
    size_t count = 0;
    for (const Event *span;
         (span = timed_span(thread, count)) && span->start > time + rounding_of(span);)
        count++;
    return count;
}

static void rule_out(Trace *trace, Thread *thread, Event *event) {
    event->stamped = false;
    event->mistimed = true;
    thread->stream->mistimed++;
    remarks_add_span_fault(trace, SPAN_MISTIMED, event->line, trace_span(trace, event->span)->name);
}

// Among spans, a call that starts long after the next line's time, when it would fit before that.
static void check_last_call(Trace *trace, Thread *thread, size_t back, int64_t next_time) {
    if (!thread->has_span_times || window_count(&thread->window) < back + 2)
        return;
    Event *call = window_from_end(&thread->window, back);
    const Event *before = window_from_end(&thread->window, back + 1);
    if (call->type != EVENT_CALL || !call->stamped || !before->stamped ||
        call->start < next_time + READING_LAG_NS ||
        next_time + ROUNDING_NS < before->start + call->duration)
        return;
    call->stamped = call->arrived = false;
    thread->last_call_start = MIN(thread->last_call_start, before->start);
    remarks_add_span_fault(trace, CALL_MISTIMED, call->line, NULL);
}

// A call that is also earlier than the call before is on another clock, and says nothing of the
// spans.
void span_times_see_call(Trace *trace, Thread *thread, int64_t start, int64_t written) {
    check_last_call(trace, thread, 0, written);
    if (!thread->timed_span_count || written >= thread->latest_time)
        return;
    size_t late =
        written < thread->last_call_start || thread->restarted ? 0 : count_later(thread, written);
    for (size_t back = late; back-- > 0;) {
        Event *event = timed_span(thread, back);
        if (thread->stream->recording && event->start - written < READING_LAG_NS)
            event->start = start;
        else
            rule_out(trace, thread, event);
    }
    thread->timed_span_count -= late;
    thread->latest_time = written;
}

// Of two times in the wrong order, the odd one is that which also contradicts its other neighbour.
// Two early times in a row, with no call to say otherwise, are those of another clock.
void span_times_see_span(Trace *trace, Thread *thread) {
    Event *event = window_from_end(&thread->window, 0);
    check_last_call(trace, thread, 1, event->start);
    const Recording *recording = thread->timeline.one_clock ? thread->stream->recording : NULL;
    size_t late = count_later(thread, event->start);
    bool too_early = event->start + rounding_of(event) <
                     MAX(thread->last_call_start, recording ? recording->start : 0);
    bool other_clock =
        event->new_run ||
        (thread->early_time && event->start >= thread->early_time && !thread->last_call_start);
    if (!other_clock && (late > 1 || too_early)) {
        thread->early_time = event->start;
        rule_out(trace, thread, event);
        return;
    }
    if (late && !other_clock)
        rule_out(trace, thread, timed_span(thread, 0));
    thread->timed_span_count = late && other_clock ? 0 : thread->timed_span_count - late;
    thread->last_call_start = other_clock ? 0 : thread->last_call_start;
    if (thread->timed_span_count == SPAN_TIMES_CHECKED)
        memmove(thread->timed_spans, thread->timed_spans + 1,
                --thread->timed_span_count * sizeof *thread->timed_spans);
    thread->timed_spans[thread->timed_span_count++] = thread->window.end - 1;
    thread->latest_time = event->start;
    thread->early_time = 0;
}
