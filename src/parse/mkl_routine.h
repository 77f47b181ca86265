// Restates an MKL call in oneDNN's terms.
#pragma once

#include "parse/catalog.h"

// `key` is mkl_read()'s, and must not be in `scratch`.
void mkl_describe(Slice key, Text *scratch, Descriptor *op);
