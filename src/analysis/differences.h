// How two ops of one problem differ. The order is that of the likeliest cause of another speed.
#pragma once

#include "base/text.h"
#include "parse/op.h"

typedef enum {
    DIFFERS_IN_DEVICE,
    DIFFERS_IN_TYPES,
    DIFFERS_IN_KERNEL,
    DIFFERS_IN_ALGORITHM,
    DIFFERS_IN_THREADS,
    DIFFERS_IN_ATTRIBUTES,
    DIFFERS_IN_LAYOUT,
    DIFFERS_IN_STRIDES,
    DIFFERENCE_COUNT
} Difference;

// What the op has there, or "" where its log does not say.
Label difference_value(Difference difference, const Op *op);

bool ops_differ_in(Difference difference, const Op *a, const Op *b);

// "another kernel"
const char *difference_name(Difference difference);
