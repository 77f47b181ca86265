// How long one call should take on a machine. Only the op's descriptor is read, never a time.
#pragma once

#include "model/machine.h"

typedef enum { LIMIT_UNKNOWN, LIMIT_COMPUTE, LIMIT_MEMORY, LIMIT_OVERHEAD } Limit;

// In ns; NAN when the op has no cost formula.
typedef struct {
    double bound;     // no kernel can beat it
    double working;   // the prediction without the launch overhead
    double predicted; // what a good kernel takes
    Limit limit;
} Estimate;

// `cold_weights` says that the model's weights do not fit in the caches together.
Estimate estimate_op(const Machine *machine, const Op *op, bool cold_weights);

// Puts together the parts of a prediction, and names the largest.
Estimate estimate_from_parts(double bound, double working, double overhead, bool compute_bound);

// NULL for LIMIT_UNKNOWN.
const char *limit_name(Limit limit);

// The FLOP/ns that products can reach at best, and the bytes/ns of main memory.
double machine_peak(const Machine *machine, Precision precision);
double machine_bandwidth(const Machine *machine);
