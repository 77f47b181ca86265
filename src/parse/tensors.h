// Reads the memory descriptors of any version, and the tensors of a graph partition.
#pragma once

#include "base/interner.h"
#include "parse/op.h"

// The result lives in `strings`' arena.
const Tensors *tensors_parse(Slice field, Interner *strings);

// Bits per element of a data type, or 0.
unsigned type_bits(Slice type);
