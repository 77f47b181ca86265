// Finds the stacks in a pass: runs in which a block of steps repeats back to back.
#pragma once

#include "analysis/layers/tokens.h"

typedef struct {
    size_t start;
    size_t length; // of one layer
    size_t repeats;
    size_t first_layer; // its number within the pass
    size_t first_slot;
} Stack;

typedef ARRAY(Stack) Stacks;

// In order, and disjoint. Layer marks, if there are any, overrule repetition.
void stacks_find(const Sample *steps, size_t count, Stacks *stacks);

// The stack of most steps in a cycle, which may run past its end and on from its start.
Stack stacks_longest_on_ring(const Sample *steps, size_t count);

// How many steps are repeats of an earlier layer.
size_t stacks_saving(const Stacks *stacks);

static inline size_t stack_end(const Stack *stack) {
    return stack->start + stack->length * stack->repeats;
}
