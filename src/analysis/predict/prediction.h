// Measured times beside the models' bounds and predictions: per op, per layer and per pass.
#pragma once

#include "analysis/usage.h"
#include "model/models.h"
#include "model/variant.h"

typedef struct {
    const Op *op;
    OpClass op_class;
    uint64_t calls; // steady ones, or all when it has none
    bool steady;
    double measured; // their median, in ns
    Estimate estimate;
    bool retyped;
    bool on_weights;    // it only prepares weights, so a batch does not change it
    double shared;      // the predicted time that a call takes of the whole machine
    double gain;        // over those calls, if each took the predicted time; never negative
    double times_bound; // NAN under a variation
    double gflops;      // at the median
    double flops_per_byte;
} OpPrediction;

// Sums over the ops that have a prediction.
typedef struct {
    double measured;
    double bound;
    double predicted;
    double gain;
    double by_limit[LIMIT_COUNT]; // the predicted time
    double unmodelled;            // measured time of the other ops
    double unlogged;
    double wall; // the median of the whole, as the structure has it; or NAN
} PredictedSum;

typedef struct {
    ARRAY(OpPrediction) ops; // by gain, largest first
    PredictedSum *layers;    // one layer of each stack of the main stream
    size_t stack_count;
    const Pattern *pattern; // or NULL where passes are unknown
    PredictedSum pass;      // of that; else all steady calls
    int weights_level;      // the nearest that holds all the weights of a pass
    bool varied; // the estimates are of changed ops, so their distance from the measured times says
                 // nothing
} Prediction;

// Under a variation, the estimates are those of the changed ops.
Prediction prediction_new(const Profile *profile, const Usage *usage, const Machine *machine,
                          Variation variation);
void prediction_free(Prediction *prediction);

// What limits most of it.
Limit predicted_sum_limit(const PredictedSum *sum);
