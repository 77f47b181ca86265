// Ops that are in no log: those asked for by `model`, and the matmuls that a log hides.
#pragma once

#include "parse/catalog.h"

// Both are f32, and live as long as the catalog.
const Op *synthetic_matmul(Catalog *catalog, double batch, double m, double k, double n);

// `name` is gelu, softmax or layernorm.
const Op *synthetic_vector_op(Catalog *catalog, const char *name, const char *dims);
