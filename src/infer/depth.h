// Tells passes from layers when every layer looks alike and nothing stands between the passes.
#pragma once

#include "infer/outline.h"
#include "infer/repeats.h"

// The repeats of one unit among some steps.
typedef struct {
    StepView view;
    const Repeat *repeats;
    size_t count;
    bool cut_start; // the steps begin somewhere within the program's work
} Unit;

typedef struct {
    Basis basis;  // BASIS_LAYERS_ONLY when the steps cannot tell
    size_t units; // per pass
    size_t start; // of a pass, among the steps
    bool start_guessed;
} Depth;

// From the weights' addresses, which recur once per pass, or else from changes of length.
// BASIS_SINGLE says that no address recurs.
Depth depth_from_evidence(const Unit *unit);

// From the number of units between the passes of other models.
Depth depth_from_neighbours(const Unit *unit);

// The first step of a repeat's first whole unit.
size_t unit_start(const Unit *unit, const Repeat *repeat);
