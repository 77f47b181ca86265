// Compares what the samples of two runs show between the logged calls.
#pragma once

#include "analysis/diff/verdict.h"

typedef struct {
    unsigned wall_class;
    double ns[SIDES]; // per pass
    bool moved;       // by enough to matter, and by more than the runs, or the sampling, can be off
} UnloggedClass;

typedef ARRAY(UnloggedClass) UnloggedClasses;

// Biggest change first. It is empty unless both runs have samples and passes.
UnloggedClasses unlogged_compare(const Snapshot *const sides[SIDES], Standard standard);
