// The kernel's reports on the programs that we start, through perf_event_open, in order of time.
#pragma once

#include "record/place.h"

typedef enum {
    SEEN_SAMPLE,
    SEEN_FAULTS, // a batch of page faults; only where the kernel cannot be sampled
    SEEN_SWITCH_IN,
    SEEN_SLEEP,
    SEEN_PREEMPTION,
    SEEN_MAP,
    SEEN_FORK,
    SEEN_EXEC,
    SEEN_EXIT,
    SEEN_LOSS,
} PerfEventType;

typedef struct {
    PerfEventType type;
    int64_t time;
    uint32_t process;
    uint32_t thread;
    uint32_t parent;  // of a fork
    uint64_t address; // of a sample, in the program; of a mapping
    FunctionMode place;
    Slice stack;     // its top
    uint64_t length; // of a mapping; the number of lost reports
    uint64_t offset;
    const char *path;
} PerfEvent;

typedef struct PerfEvents PerfEvents;

// Covers the programs that this thread starts from now on, and their children.
// NULL, with errno set, when the kernel refuses. `with_kernel` tells if it is sampled too.
PerfEvents *perf_events_open(bool *with_kernel);
void perf_events_close(PerfEvents *events);

// Hands over what happened up to `until`.
void perf_events_drain(PerfEvents *events, int64_t until,
                       void (*take)(void *context, const PerfEvent *seen), void *context);
