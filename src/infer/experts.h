// Recognizes a mixture of experts, whose number of calls varies with where the tokens were sent.
#pragma once

#include "infer/step.h"

// Whether `router` could choose among experts that begin with `first`.
bool experts_follow(const Step *router, const Step *first);

typedef struct {
    size_t skipped; // steps that are no experts
    size_t length;  // of the experts after those, or 0
} Experts;

// Looks at the Linear layer that `ahead` begins with. `before` is the product that came last, or
// NULL.
Experts experts_find(const Step *before, StepView ahead);
