#include "trace/timeline.h"

#include <sys/param.h>

// Lines are written as calls end. An end this far in the past, or this far ahead, is another
// clock's.
static const int64_t MAX_LAG = INT64_C(5000000000);
static const int64_t MAX_LAG_BEFORE_RUN = INT64_C(100000000);
static const int64_t MAX_PAUSE = INT64_C(86400000000000);

static bool is_other_clock(const Timeline *timeline, const Call *call) {
    int64_t start = call->start - timeline->origin;
    int64_t end = start + call->duration;
    return end < timeline->last_stamped_end - MAX_LAG ||
           end < timeline->run_start - MAX_LAG_BEFORE_RUN || start > timeline->clock + MAX_PAUSE;
}

static int64_t stamped_start(Timeline *timeline, Call *call) {
    if (timeline->anchored && is_other_clock(timeline, call)) {
        call->flags |= CALL_NEW_RUN;
        timeline->anchored = false;
    }
    if (!timeline->anchored) {
        timeline->origin = call->start - timeline->clock;
        timeline->run_start = timeline->last_stamped_end = timeline->clock;
        timeline->anchored = true;
        timeline->anchorings++;
    }
    timeline->stamped_calls++;
    timeline->last_stamped_end =
        MAX(timeline->last_stamped_end, call->start - timeline->origin + call->duration);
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

// The time by which a call's line had been written, or INT64_MAX if that is another clock's.
static int64_t written_by(const Timeline *timeline, const Call *call) {
    if (!call || !timeline->anchored || !(call->flags & CALL_STAMPED) ||
        (call->flags & CALL_NEW_RUN && !timeline->one_clock))
        return INT64_MAX;
    int64_t end = call->start - timeline->origin + call->duration;
    return is_other_clock(timeline, call) ? INT64_MAX : MAX(end, timeline->last_stamped_end);
}

static int64_t unstamped_start(Timeline *timeline, const Call *call, int64_t deadline) {
    int64_t start =
        call->thread ? MAX(timeline->fork, timeline->lanes[call->thread]) : timeline->clock;
    if (start + call->duration > deadline) {
        timeline->squeezed += MIN(call->duration, start + call->duration - deadline);
        start = MAX(timeline->first, deadline - call->duration);
    }
    timeline->lanes[call->thread] = start + call->duration;
    timeline->unstamped_calls += !(call->flags & CALL_EDGE);
    return start;
}

static void cover(Timeline *timeline, const Call *call) {
    int64_t end = call->start + call->duration;
    if (call->start >= timeline->clock) {
        if (call->duration)
            coverage_append(&timeline->coverage, call->start, end);
        timeline->busy += call->duration;
        timeline->clock = end;
        return;
    }
    timeline->first = MIN(timeline->first, call->start);
    timeline->clock = MAX(timeline->clock, end);
    timeline->has_overlaps |= call->duration > 0;
    timeline->busy += call->duration ? coverage_add(&timeline->coverage, call->start, end) : 0;
    timeline->busy = MIN(timeline->busy, timeline_span(timeline));
}

void timeline_place(Timeline *timeline, Call *calls, size_t count, const Call *next_stamped) {
    if (timeline->has_arrivals)
        lay_out_arrivals(timeline, calls, count);
    const Call *ahead = calls; // the end of the current run of calls without timestamps
    int64_t deadline = INT64_MAX;
    for (Call *call = calls; call < calls + count; call++) {
        if (call->flags & CALL_NEW_RUN && !timeline->one_clock)
            timeline->anchored = false;
        if (call->flags & CALL_STAMPED) {
            call->start = stamped_start(timeline, call);
        } else {
            if (ahead <= call) {
                for (ahead = call + 1;
                     ahead < calls + count && !(ahead->flags & (CALL_STAMPED | CALL_NEW_RUN));)
                    ahead++;
                deadline = written_by(timeline, ahead < calls + count ? ahead : next_stamped);
            }
            call->start = unstamped_start(timeline, call, deadline);
        }
        cover(timeline, call);
        if (!call->thread)
            timeline->fork = timeline->clock;
    }
}
