// Runs a comparison's commands in turns.
#pragma once

#include "analysis/compare/comparison.h"
#include "cli/trial.h"

// An interval of fewer rests too much on the noise being normal.
enum { FEWEST_ROUNDS = 5 };

// Goes on until the answer is clear, or for `most` rounds, and then explains it. With `folder`, the
// logs are kept in its folders 1, 2 and so on.
void rounds_run(Trials *trials, Comparison *comparison, size_t most, const char *folder);
