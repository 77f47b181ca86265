// The changes that a replay tries on an op, and the further ops that each would need.
#pragma once

#include "parse/spec.h"

typedef enum {
    CHANGE_LIBRARY, // from a BLAS to oneDNN's matmul
    CHANGE_KERNEL,  // from the log's to the one that this oneDNN chooses
    CHANGE_FREE_LAYOUTS,
    CHANGE_CHANNELS_LAST,
    CHANGE_PACKED_WEIGHTS,
    CHANGE_NO_POST_OPS,
    CHANGE_BF16,
    CHANGE_INT8,
    CHANGE_FEWER_THREADS,
    CHANGE_MORE_THREADS,
    CHANGE_COUNT
} Change;

static inline bool change_is_of_threads(Change change) {
    return change == CHANGE_FEWER_THREADS || change == CHANGE_MORE_THREADS;
}

// Such a change is made to all ops or none, so their losses count too, and nothing is converted.
static inline bool change_is_for_all(Change change) {
    return change == CHANGE_CHANNELS_LAST || change_is_of_threads(change);
}

static inline bool change_is_inexact(Change change) {
    return change == CHANGE_BF16 || change == CHANGE_INT8;
}

// Returns false if it means nothing for the op. Threads are not part of a spec.
bool change_apply(Change change, OpSpec *spec, bool has_fixed_weights);

// Makes the op at `index` of those that `after` needs to stand in for `before`: reorders of its
// tensors, and post-ops that run by themselves. Returns false past the last.
bool change_extra(const OpSpec *before, const OpSpec *after, bool has_fixed_weights, size_t index,
                  OpSpec *extra);

// Turns a blocked layout, which another version may not have a kernel for, over to the library.
void spec_free_blocked_layouts(OpSpec *spec);
