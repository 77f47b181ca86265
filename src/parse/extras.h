// What an op reads and computes besides its main tensors: post-ops, masks and conditions.
#pragma once

#include "parse/op.h"
#include "parse/sizes.h"

// `dst` is the result's dimensions.
void extras_read(const Op *op, const Dims *dst, Problem *problem);

// The elements of a tensor that varies along the dimensions of `dst` whose bits are set in `mask`.
double masked_elements(const Dims *dst, double mask);
