// Finds the cycle that a sequence of tokens repeats.
#pragma once

#include "analysis/layers/tokens.h"

enum { LONGEST_CYCLE = 1 << 15 };

typedef struct {
    size_t start;      // of one typical cycle among the samples
    size_t length;     // 0 when nothing repeats
    size_t first_step; // the step of that cycle at which the samples begin
    size_t end_step;   // and the one that would follow their end
    size_t mismatches;
    size_t steps_taken;
} Period;

Period period_find(const Samples *samples);
