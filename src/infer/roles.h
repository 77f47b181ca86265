// Names what each step is for, where the shapes make that plain.
#pragma once

#include "infer/outline.h"

// `slots` are those of the layer's steps.
void roles_name_layer(StepView layer, Slot *slots);

// The role of a step of a pass that is outside the layers.
Role roles_name_outside(StepView pass, size_t step, bool transformer);

// "" for a slot without a role.
Label role_label(const Slot *slot);
