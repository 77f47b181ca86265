// Learns the plans of the passes in a sample of steps, one at a time, each from the steps that the
// earlier ones leave unexplained.
#pragma once

#include "infer/follower.h"

enum { SAMPLE_STEPS = 2 * LONGEST_PASS + 2 * MOST_EDITS };

// Adds to `plans`. With `cut_start`, the sample begins somewhere within the program's work.
// Returns how many steps at its start come before any pass.
size_t learn_plans(StepView sample, bool cut_start, size_t layers_hint, Plans *plans);
