// Aligns the steps ahead with a plan: Myers's shortest edit script, with the end left open.
#pragma once

#include "infer/plan.h"

enum { MOST_EDITS = 256, NO_STEP = -1 };

// How far a pass may stray from its plan. Steps that only changed places do not count.
typedef enum {
    TOLERATE_SWAPS, // and only neighbours may change places
    TOLERATE_FEW,   // by a step or two
    TOLERATE_MANY,  // by an eighth of the plan
} Tolerance;

// A zeroed Aligner is ready.
typedef struct {
    ARRAY(int32_t) reach;   // by number of edits and diagonal: how far into the plan it gets
    ARRAY(int32_t) matches; // the last alignment: each step's place in the plan, or NO_STEP
    ARRAY(int32_t) missing;
    int64_t work; // comparisons so far
} Aligner;

typedef struct {
    Plan *plan; // NULL when none fits
    size_t length;
    size_t mismatches;
    const int32_t *matches; // NULL when the steps are the plan's, in its order
} Fit;

// The plan that explains most of the steps at the start of `ahead`. With `whole`, it must explain
// all of them.
Fit aligner_fit(Aligner *aligner, Plans *plans, StepView ahead, Tolerance tolerance, bool whole);
void aligner_free(Aligner *aligner);
