// Places a thread's events in time, and measures how much of that time they cover.
//
// The timeline starts at 0 and leaves out the pauses between runs. A call without a timestamp
// follows the one before it, except that single-threaded MKL calls run side by side, one lane per
// calling thread, and that none ends after the next line that has a timestamp. A zeroed Timeline is
// ready.
#pragma once

#include "trace/coverage.h"
#include "trace/events.h"

typedef struct {
    int64_t first; // the earliest start
    int64_t clock; // the latest end
    int64_t busy;
    uint64_t stamped_calls; // spans' events too
    uint64_t unstamped_calls;

    int64_t origin; // the timestamp of time 0 in this run
    int64_t run_start;
    bool anchored;
    bool one_clock; // one recording covers all its runs, so the pauses between them are real
    uint64_t anchorings;
    bool has_arrivals;
    int64_t last_arrival;

    // Of the arrivals from outside OpenMP teams: their time, and how much of it must have been
    // beside another's to end when they did.
    int64_t callers_time;
    int64_t callers_overlap;
    int64_t callers_arrival; // the latest
    int64_t callers_room;    // what is left of the time since the one before

    int64_t fork; // where the lanes began
    int64_t lanes[UINT8_MAX + 1];

    int64_t last_stamped_end;
    int64_t
        squeezed; // by how much calls without timestamps had to overlap, to fit between those with
    bool has_overlaps;
    Coverage *coverage; // until timeline_finish()
} Timeline;

// Turns each call's timestamp, or its lack of one, into a start on the timeline.
// `next_stamped` is the first call after these that has one or begins a run, or NULL.
void timeline_place(Timeline *timeline, Event *calls, size_t count, const Event *next_stamped);

// Lines that only arrive late overlap by a tenth on a busy machine, and those of two threads by
// half. Those of an old log that a program prints overlap wholly.
static inline bool timeline_mixes_threads(const Timeline *timeline) {
    return timeline->callers_overlap > timeline->callers_time / 4 &&
           timeline->callers_overlap < timeline->callers_time - timeline->callers_time / 16;
}

void timeline_finish(Timeline *timeline);

static inline int64_t timeline_elapsed(const Timeline *timeline) {
    return timeline->clock - timeline->first;
}
