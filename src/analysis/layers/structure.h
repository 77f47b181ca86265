// A stream's passes and layers with their times. Medians are over the steady passes.
// Where passes are unknown, "pass" here means one repetition of the plan's cycle.
#pragma once

#include "analysis/layers/plan.h"

// Single passes are kept for the start of a log only, so that memory stays bounded.
enum { PASSES_KEPT = 1000, LAYER_TIMES_KEPT = 20000, SLOW_PASSES_KEPT = 5 };

typedef enum {
    PHASE_OUTSIDE, // set-up, and calls between passes
    PHASE_PARTIAL, // the log begins or ends within it
    PHASE_WARM_UP,
    PHASE_PREFILL,
    PHASE_STEADY, // in a decoder, the decode steps
    PHASE_COUNT,
} Phase;

typedef struct {
    int64_t cycle;
    Phase phase;
    uint64_t first_line;
    uint64_t last_line;
    uint64_t calls;
    int64_t start;
    int64_t wall;
    int64_t logged;
    double rows;
    const int64_t *layer_walls; // NULL once LAYER_TIMES_KEPT is used up
} Pass;

typedef struct {
    Sketch wall;
    Sketch gap;
    Sketch by_class[CLASS_COUNT];
} LayerStats;

typedef struct {
    const Op *op; // NULL for a mark, and for a step that no steady pass had
    bool burst;   // several calls each time
    Sketch time;
    Sketch reorders;
    Sketch gap;
} SlotStats;

typedef struct {
    int64_t first_cycle;
    Phase phase;
} PhaseChange;

typedef struct {
    const Stream *stream;
    Plan plan;
    bool has_gaps;    // without timestamps, "wall" times are only the logged calls laid end to end
    bool has_warm_up; // false when no pass would be left to call steady
    Tally setup;
    uint64_t phase_counts[PHASE_COUNT];
    uint64_t layers_seen;
    uint64_t unplanned_calls;

    Sketch pass_wall;
    Sketch pass_busy;
    Sketch outside_layers;
    Sketch layer_wall;
    Sketch layer_busy;
    LayerStats *stacks; // of all the layers of each
    LayerStats *layers;
    SlotStats *slots;
    bool rows_vary; // among the steady passes

    ARRAY(Pass) passes;
    Pass slowest[SLOW_PASSES_KEPT]; // steady ones, slowest first; unused ones have no calls
    ARRAY(PhaseChange) phases;
    Arena arena;
} Structure;

Structure structure_measure(const Trace *trace, const Tokens *tokens, const Stream *stream,
                            size_t layers_hint);
void structure_free(Structure *structure);

const char *phase_name(const Structure *structure, Phase phase);

// Complete passes; NAN when they are unknown.
double structure_passes(const Structure *structure);

// A cycle's number as a pass, or -1: a pass whose start the log lacks has none.
int64_t structure_pass_number(const Structure *structure, int64_t cycle);

// A call's layer within its pass, or -1. Where passes are unknown, layers count through the stream.
int64_t structure_layer_number(const Structure *structure, int64_t cycle, int32_t layer);

// One layer of each stack times its depth, plus the time outside the layers.
double structure_projected_pass(const Structure *structure);

// A layer's median over that of its stack's, when it stands out; else 0.
double structure_layer_slowdown(const Structure *structure, const Stack *stack, size_t layer);

// The same for a steady pass.
double structure_pass_slowdown(const Structure *structure, const Pass *pass);

// The kept steady pass nearest to the median, or NULL.
const Pass *structure_typical_pass(const Structure *structure);

// Sums of medians, in ns.
typedef struct {
    double wall;
    double gap;
    double by_class[CLASS_COUNT];
} PartTimes;

PartTimes structure_layer_times(const Structure *structure, size_t first_layer, size_t count);
PartTimes structure_slot_times(const Structure *structure, size_t first_slot, size_t count);
