// Reduces ops to signatures: what stays the same from pass to pass, whatever the batch size,
// sequence length, kernel or layout. A signature is a hash, so sums of them compare runs in any
// order.
#pragma once

#include "trace/trace.h"

// The sizes of attention's tiles pair up: (q x d) by (d x L) for scores, (q x L) by (L x d) for
// values. A Linear layer can have such a twin too, so only their order settles what they are.
typedef enum { TILE_NOT, TILE_SCORE, TILE_VALUE, TILE_GRADIENT, TILE_MICROKERNEL } TileSide;

typedef struct {
    uint32_t hash; // 0 for a helper, which comes and goes
    float flops;   // 0 where they are unknown
    uint8_t side;  // TileSide
    bool is_tile;  // it has been seen within fused attention
} OpSignature;

// By op. The caller frees them.
OpSignature *signatures_new(const Trace *trace);

// Never 0.
uint32_t signature_of(uint64_t fact, uint64_t other_fact);

// A weight's gradient sums over the rows, so its source is transposed and its k is the batch.
static inline bool op_is_weight_gradient(const Op *op) {
    return op_is_linear(op) && op->tensors->src->layout == LAYOUT_TRANSPOSED &&
           op->tensors->weights->layout == LAYOUT_PLAIN;
}
