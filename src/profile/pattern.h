// A kind of pass with its times. Medians and means are over its measured passes.
// Where passes are unknown, "pass" here means one repetition of its outline.
#pragma once

#include "profile/latency.h"
#include "profile/tree.h"

typedef struct {
    Sketch wall;
    Sketch gap;
    Sketch by_class[CLASS_COUNT];
    double flops; // of all its passes
} LayerStats;

typedef struct {
    const Op *op;   // NULL for a mark, and for a step that no measured pass had
    uint32_t calls; // that it had the first time, reorders apart
    bool stamped;   // its calls have timestamps
    Sketch time;
    Sketch reorders;
    Sketch gap;
    OpClass op_class;
    SampleMix in_gap;
} SlotStats;

// In ns. Each is NAN where the log cannot tell it.
typedef struct {
    double passes;
    double layers; // per pass
    double share;  // of the stream's logged time
    double mean;
    double median;
    double p90;
    double p99;
    double max;
    double busy;       // the median pass without its gaps
    double layer_wall; // these two are the median layer
    double layer_busy;
    double projected; // one layer of each stack times its depth, plus the time outside the layers
} PatternFigures;

#define UNKNOWN_FIGURES                                                                            \
    { NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN }

typedef struct Pattern {
    const char *name;
    uint64_t kind;  // equal for the patterns of other streams that contain the same
    bool is_chosen; // by the options
    bool is_cold;   // its figures include a run's first pass, for want of others
    bool timed;
    PatternFigures figures;
    ModuleTree modules; // empty without spans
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

// Once the structure has all its passes and bins.
void pattern_finish(Pattern *pattern, const Structure *structure);
void pattern_free(Pattern *pattern);

static inline bool pattern_knows_passes(const Pattern *pattern) {
    return basis_knows_passes(pattern->outline->basis);
}

// Selects the passes that its figures describe.
static inline Filter pattern_filter(const Pattern *pattern) {
    return (Filter){SCOPE_MEASURED, pattern, ANY_SLICES, NULL};
}

// A layer's median over that of its stack's.
double pattern_layer_ratio(const Pattern *pattern, size_t layer);

// The same when it stands out among layers that do the same work; else 0.
double pattern_layer_slowdown(const Pattern *pattern, size_t layer);

// The layer with the longest median, or NO_LAYER where layers cannot be told apart.
int pattern_slowest_layer(const Pattern *pattern);

// Of the median pass, or NAN where passes are unknown.
double pattern_share(const Pattern *pattern, double ns);

// A slot's median over that of its layer, or outside the layers of the pass.
double pattern_slot_share(const Pattern *pattern, size_t slot);

// Sums of medians, in ns.
typedef struct {
    double time;
    double wall; // the same; these two are NAN without timestamps
    double gap;
    double by_class[CLASS_COUNT];
} PartTimes;

PartTimes pattern_layer_times(const Pattern *pattern, size_t layer);
PartTimes pattern_stack_times(const Pattern *pattern, size_t stack);
PartTimes pattern_slot_times(const Pattern *pattern, size_t first_slot, size_t count);
