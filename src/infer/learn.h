// Learns the plans of the passes in a sample of steps, one at a time, each from the steps that the
// earlier ones leave unexplained.
#pragma once

#include "infer/follower.h"

enum { SAMPLE_STEPS = 2 * LONGEST_PASS + 2 * MOST_EDITS };

typedef struct {
    StepView view;
    bool cut_start; // it begins somewhere within the program's work
    size_t layers_hint;
} Excerpt;

// Adds to `plans`. Returns how many steps at the sample's start come before any pass.
size_t learn_plans(Excerpt sample, Plans *plans);
