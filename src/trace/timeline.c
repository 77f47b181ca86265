#include "trace/timeline.h"

#include <sys/param.h>

// Lines are written as calls end. An end this far in the past, or this far ahead, is another
// clock's.
static const int64_t MAX_LAG = INT64_C(5000000000);
static const int64_t MAX_LAG_BEFORE_RUN = INT64_C(100000000);
static const int64_t MAX_PAUSE = INT64_C(86400000000000);

static bool is_other_clock(const Timeline *timeline, const Event *call) {
    int64_t start = call->start - timeline->origin;
    int64_t end = start + call->duration;
    return end < timeline->last_stamped_end - MAX_LAG ||
           end < timeline->run_start - MAX_LAG_BEFORE_RUN || start > timeline->clock + MAX_PAUSE;
}

static int64_t stamped_start(Timeline *timeline, Event *call) {
    if (timeline->anchored && is_other_clock(timeline, call)) {
        call->new_run = true;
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

static void note_caller(Timeline *timeline, const Event *call) {
    if (call->start > timeline->callers_arrival) {
        timeline->callers_room = call->start - timeline->callers_arrival;
        timeline->callers_arrival = call->start;
    }
    timeline->callers_time += call->duration;
    timeline->callers_overlap += MAX(0, call->duration - timeline->callers_room);
    timeline->callers_room = MAX(0, timeline->callers_room - call->duration);
}

// A line arrives when its call has ended, but after the lines of the batch before. Lines that
// arrive together are laid out backwards from then, those of each thread one after the other.
static void lay_out_arrivals(Timeline *timeline, Event *calls, size_t count) {
    int64_t floors[EVENTS_PER_BLOCK];
    int64_t floor = 0;
    for (size_t at = 0; at < count; at++) {
        if (calls[at].arrived && calls[at].start != timeline->last_arrival) {
            floor = MIN(timeline->last_arrival, calls[at].start);
            timeline->last_arrival = calls[at].start;
        }
        floors[at] = floor;
        if (calls[at].arrived && calls[at].lane <= 1)
            note_caller(timeline, &calls[at]);
    }
    int64_t next_start[UINT8_MAX + 1] = {0};
    int64_t next_edge = INT64_MAX;
    for (Event *call = calls + count; call-- > calls;) {
        int64_t *next = &next_start[call->lane > 1 ? call->lane : 0];
        if (call->arrived)
            call->start = MIN(next_edge, MAX(*next ? MIN(*next, call->start) : call->start,
                                             floors[call - calls])) -
                          call->duration;
        else if (call->type != EVENT_CALL && call->stamped)
            next_edge = call->start;
        *next = call->stamped ? call->start : *next;
    }
}

// The time by which a call's line had been written, or INT64_MAX if that is another clock's.
static int64_t written_by(const Timeline *timeline, const Event *call) {
    if (!call || !timeline->anchored || !call->stamped || (call->new_run && !timeline->one_clock))
        return INT64_MAX;
    int64_t end = call->start - timeline->origin + call->duration;
    return is_other_clock(timeline, call) ? INT64_MAX : MAX(end, timeline->last_stamped_end);
}

static int64_t unstamped_start(Timeline *timeline, const Event *call, int64_t deadline) {
    int64_t start = call->lane ? MAX(timeline->fork, timeline->lanes[call->lane]) : timeline->clock;
    if (start + call->duration > deadline) {
        timeline->squeezed += MIN(call->duration, start + call->duration - deadline);
        start = MAX(timeline->first, deadline - call->duration);
    }
    timeline->lanes[call->lane] = start + call->duration;
    timeline->unstamped_calls += call->type == EVENT_CALL;
    return start;
}

static void cover(Timeline *timeline, const Event *call) {
    int64_t end = call->start + call->duration;
    if (call->start >= timeline->clock) {
        if (call->duration)
            coverage_append(timeline->coverage, call->start, end);
        timeline->busy += call->duration;
        timeline->clock = end;
        return;
    }
    timeline->first = MIN(timeline->first, call->start);
    timeline->clock = MAX(timeline->clock, end);
    timeline->has_overlaps |= call->duration > 0;
    timeline->busy += call->duration ? coverage_add(timeline->coverage, call->start, end) : 0;
    timeline->busy = MIN(timeline->busy, timeline_elapsed(timeline));
}

void timeline_place(Timeline *timeline, Event *calls, size_t count, const Event *next_stamped) {
    if (!timeline->coverage)
        timeline->coverage = alloc_zeroed(1, sizeof *timeline->coverage);
    if (timeline->has_arrivals)
        lay_out_arrivals(timeline, calls, count);
    const Event *ahead = calls; // the end of the current run of calls without timestamps
    int64_t deadline = INT64_MAX;
    for (Event *call = calls; call < calls + count; call++) {
        if (call->new_run && !timeline->one_clock)
            timeline->anchored = false;
        if (call->stamped) {
            call->start = stamped_start(timeline, call);
        } else {
            if (ahead <= call) {
                for (ahead = call + 1; ahead < calls + count && !ahead->stamped && !ahead->new_run;)
                    ahead++;
                deadline = written_by(timeline, ahead < calls + count ? ahead : next_stamped);
            }
            call->start = unstamped_start(timeline, call, deadline);
        }
        cover(timeline, call);
        if (!call->lane)
            timeline->fork = timeline->clock;
    }
}

void timeline_finish(Timeline *timeline) {
    free(timeline->coverage);
    timeline->coverage = NULL;
}
