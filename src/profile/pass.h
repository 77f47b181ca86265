// One pass, as it was measured.
#pragma once

#include "profile/walk.h"

typedef struct {
    uint64_t segment;
    const Thread *thread;
    int64_t number; // in the stream, or -1
    int pattern;
    Phase phase;
    bool measured;
    uint64_t first_line;
    uint64_t last_line;
    uint64_t calls;
    int64_t end;
    int64_t wall;
    int64_t gap;
    int64_t logged;
    double rows;  // of its first op, which change with its batch and sequence length
    double flops; // of its logged calls
    // These are NAN where neither a span nor the shapes tell them.
    double tokens;
    double batch;
    double length;
    const int64_t *layer_walls; // NULL unless they are kept
} Pass;

// Its work, in a unit that the passes of one pattern share.
static inline double pass_size(const Pass *pass) {
    return pass->flops > 0 ? pass->flops : pass->tokens > 0 ? pass->tokens : 1;
}
