// How long one call should take on a machine. Only the op's descriptor is read, never a time.
#pragma once

#include "model/machine.h"

typedef enum { LIMIT_UNKNOWN, LIMIT_COMPUTE, LIMIT_MEMORY, LIMIT_OVERHEAD, LIMIT_COUNT } Limit;

// In ns; NAN when the op has no cost formula.
typedef struct {
    double bound;     // at the machine's peak rates
    double working;   // the prediction without the launch overhead
    double predicted; // what a good kernel takes
    Limit limit;
} Estimate;

// What surrounds a call.
typedef struct {
    double
        cold_weights; // 0 if they are where the op alone would leave them, 1 if in DRAM, or between
    bool one_thread;  // it has one of the machine's threads, as a tile has
} Conditions;

// Puts together the parts of a prediction, and names the largest.
static inline Estimate estimate_from_parts(double bound, double working, double overhead,
                                           bool compute_bound) {
    return (Estimate){bound, working, working + overhead,
                      overhead > working ? LIMIT_OVERHEAD
                      : compute_bound    ? LIMIT_COMPUTE
                                         : LIMIT_MEMORY};
}

// NULL for LIMIT_UNKNOWN.
static inline const char *limit_name(Limit limit) {
    static const char *const names[] = {NULL, "compute", "memory", "overhead"};
    return names[limit];
}
