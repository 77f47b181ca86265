// The work of one call. A multiply-add is 2 FLOPs; bias and post-ops are left out, but for a fused
// convolution. For kinds that are not products the counts are conventions, listed in
// docs/models.md. NAN where unknown.
#pragma once

#include <math.h>

#include "parse/op.h"

double op_flops(const Op *op);

// Each tensor once, without padding.
double op_bytes(const Op *op);

// The part of op_bytes() that no kernel avoids, not even one that works in place.
double op_least_bytes(const Op *op);

// The part of op_bytes() that is written.
double op_bytes_written(const Op *op);

// The elements of all its tensors, for machines that hold them in a type of their own.
static inline double op_elements(const Op *op) {
    return op->problem.src + op->problem.weights + op->problem.bias + op->problem.dst;
}

// Whether its work is matrix products.
static inline bool op_is_product(const Op *op) {
    return class_is_product(op->op_class);
}

static inline double round_up(double value, double unit) {
    return ceil(value / unit) * unit;
}
