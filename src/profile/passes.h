// Times each pass, and each layer and step within it, for the medians. Bins have only sums.
#pragma once

#include "profile/structure.h"

typedef struct {
    int32_t slot;
    int32_t layer;
    const Op *op;
    uint32_t calls;
    bool stamped;
    int64_t own;
    int64_t reorders;
    int64_t gap;
} StepTimes;

typedef struct {
    int64_t wall;
    int64_t gap;
    int64_t by_class[CLASS_COUNT];
    double flops;
    size_t steps;
} LayerTimes;

typedef void PassObserver(void *context, const Pass *pass);

// A zeroed PassTimer with its structure set is ready.
typedef struct {
    Structure *structure;
    PassObserver *observer; // if there is one, passes go to it and are not kept
    void *context;
    size_t layer_times_kept;

    // The open pass, if `pattern` is set.
    Pattern *pattern;
    Pass pass;
    bool sampled; // its layers and steps count in their medians
    ARRAY(LayerTimes) layers;
    StepTimes step;
    bool step_leads;
    StepTimes lead;      // the step whose gap holds the pause before the pass
    int64_t sibling_gap; // before the same step of the next layer, or -1
} PassTimer;

// A SliceVisitor for a PassTimer, which fills its structure's patterns and passes.
bool passes_add(void *context, const Segment *segment, const TimeSlice *slices, size_t count);
void passes_finish(PassTimer *timer);

// Shows every pass in order, those that are not kept too, by walking the thread again.
void passes_show(const Structure *structure, PassObserver *observer, void *context);
