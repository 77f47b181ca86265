#include "replay/worker/timing.h"

#include "base/clock.h"
#include "base/stats.h"

enum { FEWEST_CALLS = 3, WARMING_CALLS = 16 };

// Past this, one call after the first is enough.
static const double LONG_CALL_NS = 50e6;

// It takes several calls for data to settle in an L3 cache, which is worth this long.
static const double WARMING_NS = 6e6;

bool timing_wants_more(const Timing *timing) {
    return timing->calls <= MOST_CALLS &&
           (timing->spent_ns < timing->wanted_ns ||
            (timing->calls < WARMING_CALLS && timing->spent_ns < WARMING_NS) ||
            (timing->calls <= FEWEST_CALLS && timing->spent_ns < LONG_CALL_NS));
}

void timing_add(Timing *timing, double start) {
    double ns = clock_now_ns() - start;
    timing->spent_ns += timing->calls ? ns : 0;
    timing->ns[timing->calls++] = ns;
}

double timing_median(Timing *timing) {
    return stats_median(timing->ns + timing->calls / 2, timing->calls - timing->calls / 2);
}
