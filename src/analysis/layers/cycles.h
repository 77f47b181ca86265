// Adds up a walk cycle by cycle, and hands over each cycle as it ends.
#pragma once

#include "analysis/layers/walk.h"

typedef struct {
    int64_t own;
    int64_t reorders;
    int64_t gap;
    uint32_t calls;
    uint32_t op;
} StepTimes;

typedef struct {
    int64_t wall;
    int64_t gap;
    int64_t by_class[CLASS_COUNT];
    size_t steps;
} LayerTimes;

typedef struct {
    int64_t number;
    uint64_t first_line;
    uint64_t last_line;
    uint64_t calls;
    uint64_t unplanned; // calls that are no step of the plan
    int64_t start;      // of its first call
    int64_t wall;       // from the end of the cycle before; from its first call in a run's first
    int64_t gap;
    int64_t logged;
    double rows; // of its first op, which stand for its batch and sequence length
    bool first_of_run;
    bool complete;
    bool single_token; // its layers work on one token per sequence
    const StepTimes *steps;
    const LayerTimes *layers;
} Cycle;

// Returns false to end the walk.
typedef bool CycleHandler(void *context, const Cycle *cycle);

// Returns the calls before the first cycle of each run: the set-up.
Tally cycles_walk(const Trace *trace, const Tokens *tokens, const Stream *stream, const Plan *plan,
                  CycleHandler *handler, void *context);
