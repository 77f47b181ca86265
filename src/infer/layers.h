// Finds the layers in the steps of one pass.
#pragma once

#include "infer/step.h"

// Distinct ops in a layer. A unit with more is a model.
enum { MOST_LAYER_OPS = 32 };

typedef struct {
    size_t first;
    size_t length;
    uint32_t kind; // equal for the same steps in any order
} Layer;

typedef ARRAY(Layer) Layers;

// In order, and disjoint. Layer marks, if there are any, overrule repetition.
Layers layers_find(StepView pass);

// The same in three copies of a unit that may begin anywhere. The middle one has its stacks whole.
Layers layers_find_on_ring(StepView unit);

// The layers of steps that are `unit` steps over and over, and nothing else.
Layers layers_of_units(StepView pass, size_t unit);

static inline size_t layer_end(const Layer *layer) {
    return layer->first + layer->length;
}
