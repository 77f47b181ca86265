// How often an op is called, and which of its calls count.
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { MOST_CALLS = 2000 };

// A zeroed one with its first field set is ready.
typedef struct {
    double wanted_ns; // to spend, unless a few calls take longer
    double spent_ns;
    size_t calls;
    double ns[MOST_CALLS + 1];
} Timing;

bool timing_wants_more(const Timing *timing);

// Adds a call that began at `start`, and has just ended.
void timing_add(Timing *timing, double start);

// The first half of the calls load the caches and start the threads, and do not count.
double timing_median(Timing *timing);
