// Finds the calls that ran inside another, so that nothing counts twice.
#pragma once

#include "trace/trace.h"

// Whether calls logged before one of this op can be part of it.
static inline bool op_can_enclose(const Op *op) {
    return (op->op_kind == KIND_PARTITION && !op->is.step) || op->is.calls_blas ||
           op->is.calls_onednn;
}

// Moves the children of `parent`, which is not in the window yet, out of the stream's window.
// If a run begins with them, it begins with the parent.
void nesting_adopt_children(Trace *trace, Thread *thread, Event *parent);

// Counts one call as a child.
void nesting_add_child(Trace *trace, uint32_t parent, const Event *child);
