// Places a stream's calls in time, and measures how much of that time they cover.
//
// The timeline starts at 0 and leaves out the pauses between runs. A call without a timestamp
// follows the one before it, except that single-threaded MKL calls run side by side, one lane per
// calling thread. A zeroed Timeline is ready.
#pragma once

#include "trace/calls.h"

enum { OPEN_INTERVALS = 256 };

typedef struct {
    int64_t start;
    int64_t end;
} Interval;

typedef struct {
    int64_t first; // the earliest start
    int64_t clock; // the latest end
    int64_t busy;
    uint64_t stamped_calls; // edges of spans too
    uint64_t unstamped_calls;

    int64_t origin; // the timestamp of time 0 in this run
    int64_t run_start;
    bool anchored;
    bool one_clock; // one recording covers all its runs, so the pauses between them are real
    uint64_t anchorings;
    bool has_arrivals;
    int64_t last_arrival;

    int64_t fork; // where the lanes began
    int64_t lanes[UINT8_MAX + 1];

    // The latest busy stretches, in order and disjoint, which a long call may yet overlap.
    Interval open[OPEN_INTERVALS];
    size_t open_end; // a ring: counts all that were ever there
    size_t open_count;
} Timeline;

// Turns each call's timestamp, or its lack of one, into a start on the timeline.
void timeline_place(Timeline *timeline, Call *calls, size_t count);

static inline int64_t timeline_span(const Timeline *timeline) {
    return timeline->clock - timeline->first;
}

// Gaps are real only between timestamps.
static inline bool timeline_has_gaps(const Timeline *timeline) {
    return timeline->stamped_calls > 1;
}
