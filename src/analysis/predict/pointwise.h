// PyTorch runs a small batch's 1x1 convolutions in its BLAS on one thread, and in oneDNN on more.
#pragma once

#include "analysis/predict/forecast.h"

// What a scenario changes by taking them from one library to the other.
typedef struct {
    double reorder_share; // is added to the time of the log's reorders; NAN if it is unknown
    bool *moves;          // by op
} PointwiseMove;

PointwiseMove pointwise_move(const Baseline *baseline, const Scenario *scenario,
                             double batch_factor);
void pointwise_move_free(PointwiseMove *move);

// An op's predicted time afterwards, over that in the library that it had. It is 1 if the op stays.
double pointwise_time_factor(const PointwiseMove *move, const Machine *machine, const Op *op);
