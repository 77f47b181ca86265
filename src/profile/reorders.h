// What each reorder is for. The line does not say, so its tensor is looked for among the weights
// and the activations of the log's other ops.
#pragma once

#include "trace/trace.h"

typedef enum {
    REORDER_NOT,
    REORDER_WEIGHTS,
    REORDER_LAYOUT,
    REORDER_COPY,
    REORDER_TRANSPOSE
} ReorderPurpose;

// A ReorderPurpose for each op. The caller frees them.
uint8_t *reorders_classify(const Trace *trace);

// "" for REORDER_NOT.
const char *reorder_purpose_name(ReorderPurpose purpose);

// A tensor is known by its size and its layout's tag, which are all that two lines have in common.
// Returns its number in the set.
uint32_t tensor_set_add(Interner *set, double elements, const char *tag);
