// Reduces calls to tokens: what stays the same from pass to pass, whatever the batch size,
// sequence length, kernel or layout. Reorders come and go, so they have no token.
#pragma once

#include "trace/trace.h"

enum { TOKEN_NONE, TOKEN_PASS_MARK, TOKEN_LAYER_MARK, TOKEN_TILES, FIRST_OP_TOKEN };

// A whole burst of tile calls is one TOKEN_TILES.
typedef struct {
    uint32_t *of_op;
    size_t count;
} Tokens;

// A token with the call that it came from. A mark has the op of the call after it.
typedef struct {
    const Op *op;
    uint32_t token;
    uint16_t weights;
} Sample;

typedef ARRAY(Sample) Samples;

Tokens tokens_new(const Trace *trace);
void tokens_free(Tokens *tokens);

// Up to `most` samples from block `first_block` on. Returns whether they reach the stream's end.
bool tokens_sample(const Trace *trace, const Tokens *tokens, const Stream *stream,
                   uint64_t first_block, size_t most, Samples *samples);

static inline bool token_is_mark(uint32_t token) {
    return token == TOKEN_PASS_MARK || token == TOKEN_LAYER_MARK;
}

// Sums of these are equal for the same tokens in any order.
static inline uint64_t token_hash(uint32_t token) {
    uint64_t mixed = (token + UINT64_C(1)) * UINT64_C(0x9e3779b97f4a7c15);
    return (mixed ^ mixed >> 29) * UINT64_C(0xbf58476d1ce4e5b9);
}
