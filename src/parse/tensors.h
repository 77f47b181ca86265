// Reads the memory descriptors of any version, and the tensors of a graph partition.
#pragma once

#include "base/interner.h"
#include "parse/op.h"

enum { OPERAND_SRC, OPERAND_WEIGHTS, OPERAND_DST, OPERAND_COUNT };

// An op's main tensors, as values. The strings are constants, since they are compared by address.
// An operand without a type is absent, and one without a tag is row-major.
typedef struct {
    const char *types[OPERAND_COUNT];
    const char *tags[OPERAND_COUNT];
} Operands;

// The results live in `strings`' arena.
const Tensors *tensors_build(const Operands *operands, Interner *strings);
const Tensors *tensors_parse(Slice field, Interner *strings);

// Bits per element of a data type, or 0.
unsigned type_bits(Slice type);
