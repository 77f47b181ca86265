// What shapes say about a block of steps: whether it is a transformer layer or a whole model,
// where it begins, and what each of its ops is for.
#pragma once

#include "analysis/layers/tokens.h"

// The step of a convolution that reads an image's few channels, or `count` unless there is just
// one.
size_t anatomy_find_stem(const Sample *steps, size_t count);

bool anatomy_is_transformer_block(const Sample *steps, size_t count);

// Whether a block that repeats is, or could be, a layer. If not, it is a whole pass.
bool anatomy_could_be_layer(const Sample *steps, size_t count);

// Whether a block has an input stem or a stack of transformer layers in it.
bool anatomy_is_whole_model(const Sample *steps, size_t count);

// The step at which a layer begins, given one period of a stack in any rotation, or `count` when
// the shapes do not say. A start up to `latest` is preferred.
size_t anatomy_layer_start(const Sample *steps, size_t count, size_t latest);

// Sets roles[step] where the shapes make it plain, and leaves the others.
void anatomy_name_roles(const Sample *steps, size_t count, const char **roles);

// The role of a step of a pass that is outside the layers, or NULL.
const char *anatomy_outside_role(const Sample *steps, size_t count, size_t step);
