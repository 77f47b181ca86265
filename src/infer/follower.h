// Follows plans through steps, pass by pass, and finds its way again after steps that fit none.
#pragma once

#include "infer/align.h"

// A zeroed Follower with its plans set is ready.
typedef struct {
    Plans *plans;
    Tolerance tolerance;
    bool anchored; // a pass must begin here, so one that strays can still be told
    Aligner aligner;
    Steps passed; // the latest steps that fitted nothing
} Follower;

// Takes a pass off the start of `ahead`. If there is none it takes one step, and the fit has no
// plan.
Fit follower_next(Follower *follower, StepView ahead);

// How many steps ahead it needs to see.
size_t follower_reach(const Follower *follower);

// Whether a pass of `length` steps, at the start of `from`, would cut a longer stack of its own
// layers in two.
bool plan_cuts_stack(const Plan *plan, StepView before, StepView from, size_t length);

// The plan of which `steps` are the end or, without `end`, the beginning. NULL if there is none.
Plan *plans_find_part(Plans *plans, StepView steps, bool end);

void follower_free(Follower *follower);
