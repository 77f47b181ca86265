#include "trace/timeline.h"

#include <sys/param.h>

// Lines are written as calls end. An end this far in the past, or this far ahead, is another
// clock's.
static const int64_t MAX_LAG = INT64_C(5000000000);
static const int64_t MAX_LAG_BEFORE_RUN = INT64_C(100000000);
static const int64_t MAX_PAUSE = INT64_C(86400000000000);

static Interval *open_from_end(Timeline *timeline, size_t back) {
    return &timeline->open[(timeline->open_end - 1 - back) % OPEN_INTERVALS];
}

static void push_open(Timeline *timeline, Interval interval) {
    timeline->open[timeline->open_end++ % OPEN_INTERVALS] = interval;
    timeline->open_count += timeline->open_count < OPEN_INTERVALS;
}

static Interval pop_open(Timeline *timeline) {
    timeline->open_count--;
    return timeline->open[--timeline->open_end % OPEN_INTERVALS];
}

static void cover_overlapping(Timeline *timeline, Interval added) {
    Interval later[OPEN_INTERVALS];
    size_t later_count = 0;
    while (timeline->open_count && open_from_end(timeline, 0)->start > added.end)
        later[later_count++] = pop_open(timeline);
    while (timeline->open_count && open_from_end(timeline, 0)->end >= added.start) {
        Interval merged = pop_open(timeline);
        timeline->busy -= merged.end - merged.start;
        added = (Interval){MIN(added.start, merged.start), MAX(added.end, merged.end)};
    }
    push_open(timeline, added);
    while (later_count)
        push_open(timeline, later[--later_count]);
    timeline->first = MIN(timeline->first, added.start);
    timeline->clock = MAX(timeline->clock, added.end);
    // Stretches that have left the ring can no longer be merged, and must not push it past the
    // span.
    timeline->busy = MIN(timeline->busy + added.end - added.start, timeline_span(timeline));
}

static int64_t stamped_start(Timeline *timeline, Call *call) {
    int64_t end = call->start - timeline->origin + call->duration;
    if (timeline->anchored &&
        (end < timeline->clock - MAX_LAG || end < timeline->run_start - MAX_LAG_BEFORE_RUN ||
         end - call->duration > timeline->clock + MAX_PAUSE)) {
        call->flags |= CALL_NEW_RUN;
        timeline->anchored = false;
    }
    if (!timeline->anchored) {
        timeline->origin = call->start - timeline->clock;
        timeline->run_start = timeline->clock;
        timeline->anchored = true;
        timeline->anchorings++;
    }
    timeline->stamped_calls++;
    return call->start - timeline->origin;
}

// A line arrives when its call has ended, but after the lines of the batch before. Lines that
// arrive together are laid out backwards from then, those of each thread one after the other.
static void lay_out_arrivals(Timeline *timeline, Call *calls, size_t count) {
    int64_t floors[CALLS_PER_BLOCK];
    int64_t floor = 0;
    for (size_t at = 0; at < count; at++) {
        if (calls[at].flags & CALL_ARRIVED && calls[at].start != timeline->last_arrival) {
            floor = MIN(timeline->last_arrival, calls[at].start);
            timeline->last_arrival = calls[at].start;
        }
        floors[at] = floor;
    }
    int64_t next_start[UINT8_MAX + 1] = {0};
    int64_t next_edge = INT64_MAX;
    for (Call *call = calls + count; call-- > calls;) {
        int64_t *next = &next_start[call->thread > 1 ? call->thread : 0];
        if (call->flags & CALL_ARRIVED)
            call->start = MIN(next_edge, MAX(*next ? MIN(*next, call->start) : call->start,
                                             floors[call - calls])) -
                          call->duration;
        else if (call->flags & CALL_EDGE && call->flags & CALL_STAMPED)
            next_edge = call->start;
        *next = call->flags & CALL_STAMPED ? call->start : *next;
    }
}

void timeline_place(Timeline *timeline, Call *calls, size_t count) {
    if (timeline->has_arrivals)
        lay_out_arrivals(timeline, calls, count);
    for (Call *call = calls; call < calls + count; call++) {
        if (call->flags & CALL_NEW_RUN && !timeline->one_clock)
            timeline->anchored = false;
        if (call->flags & CALL_STAMPED) {
            call->start = stamped_start(timeline, call);
        } else if (call->thread) {
            call->start = MAX(timeline->fork, timeline->lanes[call->thread]);
            timeline->lanes[call->thread] = call->start + call->duration;
        } else {
            call->start = timeline->clock;
        }
        timeline->unstamped_calls += !(call->flags & (CALL_STAMPED | CALL_EDGE));
        Interval added = {call->start, call->start + call->duration};
        if (call->flags & CALL_EDGE) {
            timeline->first = MIN(timeline->first, added.start);
            timeline->clock = MAX(timeline->clock, added.start);
        } else if (added.start >= timeline->clock) {
            push_open(timeline, added);
            timeline->busy += call->duration;
            timeline->clock = added.end;
        } else {
            cover_overlapping(timeline, added);
        }
        if (!call->thread)
            timeline->fork = timeline->clock;
    }
}
