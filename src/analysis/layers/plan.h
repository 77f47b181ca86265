// The plan of a stream: the cycle of steps that it repeats, and the layers in that cycle.
// It is learnt from a bounded sample, so its cost does not grow with the log.
#pragma once

#include "analysis/layers/stacks.h"

enum { NO_LAYER = -1, MAX_LAYERS_HINT = 4096 };

// What says where passes begin and end.
typedef enum {
    BASIS_NONE,        // nothing repeats; the cycle, if there is one, is the whole stream
    BASIS_LAYERS_ONLY, // the cycle is one layer, and passes are unknown
    BASIS_REPETITION,
    BASIS_ADDRESSES,
    BASIS_LENGTHS,
    BASIS_SINGLE, // the stream is one pass
    BASIS_HINT,
    BASIS_MARKERS,
} Basis;

// A slot is a place that all the layers of a stack have, or one step outside the stacks.
typedef struct {
    int32_t layer;
    uint32_t slot;
} Placement;

typedef struct {
    Basis basis;
    Samples steps;
    Placement *placements; // by step
    Stacks stacks;
    size_t layer_count;
    size_t slot_count;
    const char **roles; // by slot, NULL where unnamed
    size_t first_step;  // where in the cycle the stream begins
    bool transformer;
    bool start_guessed;  // nothing shows which layer is a pass's first
    bool hint_conflicts; // the log shows another depth than the one given
} Plan;

// `layers_hint` is the number of layers per pass, or 0.
Plan plan_learn(const Trace *trace, const Tokens *tokens, const Stream *stream, size_t layers_hint);
void plan_free(Plan *plan);

static inline bool plan_knows_passes(const Plan *plan) {
    return plan->basis > BASIS_LAYERS_ONLY;
}
