// Finds tandem repeats: the places where a unit of steps comes at least twice in a row.
#pragma once

#include "infer/step.h"

typedef struct {
    size_t start;
    size_t end; // the unit's rotation is open, so the last repetition may be a part of one
    size_t period;
    uint32_t unit; // equal for the same steps, in any rotation or order
} Repeat;

typedef ARRAY(Repeat) Repeats;

// Adds those within view[first, end). No repeat crosses a barrier.
void repeats_find(StepView view, size_t first, size_t end, Repeats *repeats);

// By period, then unit, then start, without those that were found twice.
void repeats_sort(Repeats *repeats);

// The steps that need no describing, once the unit is described.
static inline size_t repeat_saving(const Repeat *repeat) {
    return ((repeat->end - repeat->start) / repeat->period - 1) * repeat->period;
}
