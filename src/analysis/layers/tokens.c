#include "analysis/layers/tokens.h"

#include <sys/param.h>

// So many short-lived shapes that share a size are one product whose other size keeps changing.
enum { DRIFTING_SHAPES = 6 };

typedef struct {
    const Op *op;
    uint64_t first_line;
    uint64_t last_line;
} Lifetime;

static bool is_tile(const Trace *trace, const Op *op) {
    return op->op_kind == KIND_BRGEMM ||
           (op->source == SOURCE_MKL && op->op_class == CLASS_MATMUL && trace->mkl_threads &&
            *op->aux && !op->problem.batched);
}

static uint64_t invariant_of(const Op *op) {
    bool by_class = op->op_class == CLASS_MATMUL && op->op_kind != KIND_GATED_MLP;
    uint64_t facts[] = {by_class ? 0 : (uintptr_t)op->kind, by_class ? 0 : (uintptr_t)op->alg,
                        op->direction, op->problem.invariant, op->problem.batched};
    return hash_slice(KEY_OF(facts));
}

// On one thread, attention's tiles look like Linear layers, but a size of theirs follows the
// length of the KV cache.
static void merge_drifting_shapes(const Trace *trace, Tokens *tokens, const Lifetime *lifetimes) {
    Interner sizes = {0};
    ARRAY(unsigned) sharing = {0};
    bool *drifts = alloc_zeroed(tokens->count, sizeof *drifts);
    for (int counted = 0; counted < 2; counted++) {
        for (size_t token = FIRST_OP_TOKEN; token < tokens->count; token++) {
            const Lifetime *life = &lifetimes[token];
            if (!op_is_linear(life->op))
                continue;
            double sides[] = {life->op->problem.k, -life->op->problem.n};
            uint32_t k = interner_add(&sizes, KEY_OF(sides[0]));
            uint32_t n = interner_add(&sizes, KEY_OF(sides[1]));
            ARRAY_EXTEND(sharing, interner_count(&sizes));
            bool short_lived = (life->last_line - life->first_line) * 4 < trace->lines;
            if (!counted) {
                sharing.items[k] += short_lived;
                sharing.items[n] += short_lived;
            } else {
                drifts[token] = MAX(sharing.items[k], sharing.items[n]) >= DRIFTING_SHAPES &&
                                life->op->source == SOURCE_MKL && *life->op->aux;
            }
        }
    }
    for (size_t id = 0; id < trace_op_count(trace); id++) {
        if (drifts[tokens->of_op[id]])
            tokens->of_op[id] = TOKEN_TILES;
    }
    free(drifts);
    free(sharing.items);
    interner_free(&sizes);
}

Tokens tokens_new(const Trace *trace) {
    Tokens tokens = {alloc_zeroed(trace_op_count(trace), sizeof(uint32_t)), FIRST_OP_TOKEN};
    bool only_helpers = true;
    for (size_t id = 0; id < trace_op_count(trace); id++)
        only_helpers =
            only_helpers && (trace_op(trace, id)->is.helper || !trace_op_logged(trace, id).calls);
    Interner invariants = {0};
    ARRAY(Lifetime) lifetimes = {0};
    ARRAY_EXTEND(lifetimes, FIRST_OP_TOKEN);
    for (size_t id = 0; id < trace_op_count(trace); id++) {
        const Op *op = trace_op(trace, id);
        const OpTotals *totals = &trace->totals.items[id];
        if (!totals->time.count || (op->is.helper && !only_helpers))
            continue;
        if (is_tile(trace, op)) {
            tokens.of_op[id] = TOKEN_TILES;
            continue;
        }
        uint64_t invariant = invariant_of(op);
        uint32_t token = FIRST_OP_TOKEN + interner_add(&invariants, KEY_OF(invariant));
        if (token == lifetimes.count)
            ARRAY_PUSH(lifetimes, (Lifetime){op, totals->first_seen.line, totals->first_seen.line});
        lifetimes.items[token].last_line = MAX(lifetimes.items[token].last_line, totals->last_line);
        tokens.of_op[id] = token;
    }
    tokens.count = lifetimes.count;
    if (!trace->mkl_threads)
        merge_drifting_shapes(trace, &tokens, lifetimes.items);
    free(lifetimes.items);
    interner_free(&invariants);
    return tokens;
}

void tokens_free(Tokens *tokens) {
    free(tokens->of_op);
}

bool tokens_sample(const Trace *trace, const Tokens *tokens, const Stream *stream,
                   uint64_t first_block, size_t most, Samples *samples) {
    Call calls[CALLS_PER_BLOCK];
    samples->count = 0;
    for (uint64_t block = first_block; block < stream->calls.blocks.count; block++) {
        if (samples->count >= most)
            return false;
        size_t count = calls_read_block(&stream->calls, block, calls, trace->failure);
        for (const Call *call = calls; call < calls + count; call++) {
            const Op *op = trace_op(trace, call->op);
            uint32_t token = tokens->of_op[call->op];
            if (call->flags & CALL_PASS_MARK)
                ARRAY_PUSH(*samples, (Sample){op, TOKEN_PASS_MARK, 0});
            if (call->flags & CALL_LAYER_MARK)
                ARRAY_PUSH(*samples, (Sample){op, TOKEN_LAYER_MARK, 0});
            bool same_burst = token == TOKEN_TILES && samples->count &&
                              samples->items[samples->count - 1].token == TOKEN_TILES;
            if (token != TOKEN_NONE && !same_burst)
                ARRAY_PUSH(*samples, (Sample){op, token, call->weights});
        }
    }
    return true;
}
