// Tells passes from layers when every layer looks alike and nothing stands between passes.
#pragma once

#include "analysis/layers/plan.h"

typedef struct {
    Basis basis;         // BASIS_LAYERS_ONLY when the samples cannot tell
    size_t layers;       // per pass
    size_t before_first; // whole layers before the first pass begins
    size_t layers_seen;
} Depth;

// `layer` is one layer's steps, and the samples begin at `first_step` of it.
Depth depth_find(const Samples *samples, const Samples *layer, size_t first_step);
