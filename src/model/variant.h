// An op as it would be in another type, or with another batch.
#pragma once

#include "parse/op.h"

#define DTYPE_NAMES "f32 bf16 f16 int8 fp8"

// A zeroed one changes nothing.
typedef struct {
    TypeFamily type;
    double batch_factor;
} Variation;

// What an op is for, which says what grows with the batch.
typedef enum { USE_ROWS, USE_PER_HEAD, USE_WEIGHTS } Use;

// It points into itself, so it must not be copied.
typedef struct {
    Op op;
    Tensors *tensors;
    Tensor own[4];
    bool retyped;
} Variant;

void variant_make(Variant *variant, const Op *op, Use use, Variation variation);
void variant_free(Variant *variant);

// `index` is a word's in DTYPE_NAMES, or negative for TYPE_OTHER. The others take only those
// words' types.
TypeFamily dtype_family(int index);
const char *dtype_name(TypeFamily type);
double dtype_bytes(TypeFamily type);
