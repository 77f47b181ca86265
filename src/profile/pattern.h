// A kind of pass with its times. Medians are over its typical passes.
// Where passes are unknown, "pass" here means one repetition of its outline.
#pragma once

#include "profile/latency.h"

typedef struct {
    Sketch wall;
    Sketch gap;
    Sketch by_class[CLASS_COUNT];
} LayerStats;

typedef struct {
    const Op *op;   // NULL for a mark, and for a step that no typical pass had
    uint32_t calls; // that it had the first time, reorders apart
    bool stamped;   // its calls have timestamps
    Sketch time;
    Sketch reorders;
    Sketch gap;
} SlotStats;

typedef struct {
    Label name;
    const Outline *outline;
    uint64_t passes;
    uint64_t steady_passes;
    Tally logged;
    int64_t steady_wall;
    uint64_t unplanned_calls;
    double first_rows;
    bool rows_vary;

    Sketch pass_wall;
    Sketch pass_busy;
    Sketch outside_layers;
    Sketch layer_wall;
    Sketch layer_busy;
    LayerStats *stacks; // of all the layers of each
    LayerStats *layers;
    SlotStats *slots;
    Latency latency;
} Pattern;

Pattern pattern_new(const Outline *outline);

// Sums the layers by stack, once all passes are in.
void pattern_finish(Pattern *pattern);
void pattern_free(Pattern *pattern);

static inline bool pattern_knows_passes(const Pattern *pattern) {
    return basis_knows_passes(pattern->outline->basis);
}

static inline OpClass pattern_slot_class(const Pattern *pattern, size_t slot) {
    return pattern->outline->slots.items[slot].type == STEP_ATTENTION
               ? CLASS_ATTENTION
               : pattern->slots[slot].op->op_class;
}

// One layer of each stack times its depth, plus the time outside the layers.
double pattern_projected_pass(const Pattern *pattern);

// A layer's median over that of its stack's.
double pattern_layer_ratio(const Pattern *pattern, size_t layer);

// The same when it stands out; else 0.
double pattern_layer_slowdown(const Pattern *pattern, size_t layer);

// The layer with the longest median, or NO_LAYER where layers cannot be told apart.
int pattern_slowest_layer(const Pattern *pattern);

// Of the median pass, or NAN where passes are unknown.
double pattern_share(const Pattern *pattern, double ns);

// A slot's median over that of its layer, or outside the layers of the pass.
double pattern_slot_share(const Pattern *pattern, size_t slot);

// Sums of medians, in ns.
typedef struct {
    double wall;
    double gap;
    double by_class[CLASS_COUNT];
} PartTimes;

PartTimes pattern_layer_times(const Pattern *pattern, size_t layer);
PartTimes pattern_stack_times(const Pattern *pattern, size_t stack);
PartTimes pattern_slot_times(const Pattern *pattern, size_t first_slot, size_t count);
