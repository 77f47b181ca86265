// Says where a pass begins within a unit that repeats.
#pragma once

#include "infer/repeats.h"

// What the repeat's own start is worth as a sign.
typedef enum {
    EDGE_CUT,     // nothing: the log lacks its beginning
    EDGE_INNER,   // little: the pass before may have ended alike
    EDGE_PROGRAM, // the program's work begins there
} Edge;

// Returns the start of the repeat's first whole pass.
size_t rotation_find(StepView view, const Repeat *repeat, Edge edge, bool *guessed);
