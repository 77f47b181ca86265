#include "infer/signatures.h"

#include "base/stats.h"
#include "infer/rules.h"
#include "model/cost.h"

static const double WIDEST_HEAD = 512;

uint32_t signature_of(uint64_t fact, uint64_t other_fact) {
    uint64_t facts[] = {fact, other_fact};
    return (uint32_t)hash_slice(KEY_OF(facts)) | 1;
}

static uint64_t fixed_sizes(const Op *op) {
    const Problem *problem = &op->problem;
    if (op_is_weight_gradient(op))
        return hash_combine((uint64_t)problem->m, (uint64_t)problem->n);
    // An outer product, as for rotary embeddings, has no weights and follows the length.
    return op_is_linear(op) && problem->k == 1 ? 0 : problem->invariant;
}

static uint32_t op_signature(const Op *op) {
    bool any_product = op->op_class == CLASS_MATMUL && op->op_kind != KIND_GATED_MLP;
    uint64_t facts[] = {hash_slice(slice_of(any_product ? "" : op->kind)),
                        hash_slice(slice_of(any_product ? "" : op->alg)), op->direction,
                        op->problem.batched};
    return signature_of(hash_slice(KEY_OF(facts)), fixed_sizes(op));
}

// The side that its layouts allow. Keys are read transposed, and values as they lie.
static TileSide possible_side(const Op *op) {
    if (op->op_kind == KIND_BRGEMM)
        return TILE_MICROKERNEL;
    if (!op_is_linear(op) || op->op_kind == KIND_INNER_PRODUCT || op->op_kind == KIND_GATED_MLP)
        return TILE_NOT;
    bool scores = op->tensors->weights->layout == LAYOUT_TRANSPOSED;
    if ((scores ? op->problem.k : op->problem.n) > WIDEST_HEAD)
        return TILE_NOT;
    return op_is_weight_gradient(op) ? TILE_GRADIENT : scores ? TILE_SCORE : TILE_VALUE;
}

static bool has_twin(const Interner *seen, const double sizes[4], TileSide side) {
    double twin[] = {side, sizes[1], sizes[2], sizes[3]};
    return interner_find(seen, KEY_OF(twin)) != NOT_INTERNED;
}

static void keep_twins(const Trace *trace, OpSignature *signatures) {
    AUTO(interner_free) Interner seen = {0};
    for (int all_seen = 0; all_seen < 2; all_seen++) {
        for (size_t id = 0; id < trace_op_count(trace); id++) {
            const Problem *problem = &trace_op(trace, id)->problem;
            TileSide side = signatures[id].side;
            if (side == TILE_NOT || side == TILE_MICROKERNEL)
                continue;
            // Each as its side, queries, head size and keys.
            double sizes[] = {side, side == TILE_GRADIENT ? problem->k : problem->m,
                              side == TILE_SCORE ? problem->k : problem->n,
                              side == TILE_SCORE   ? problem->n
                              : side == TILE_VALUE ? problem->k
                                                   : problem->m};
            if (!all_seen)
                interner_add(&seen, KEY_OF(sizes));
            else if (side == TILE_VALUE ? !has_twin(&seen, sizes, TILE_SCORE) &&
                                              !has_twin(&seen, sizes, TILE_GRADIENT)
                                        : !has_twin(&seen, sizes, TILE_VALUE))
                signatures[id].side = TILE_NOT;
        }
    }
}

// A kernel may change with the length, but one problem in two kernels is a benchmark of them.
static void tell_kernels_apart(const Trace *trace, OpSignature *signatures) {
    AUTO(interner_free) Interner problems = {0};
    AUTO_FREE const char **kernels = alloc_zeroed(trace_op_count(trace), sizeof *kernels);
    FOR_EACH_OP (op, trace) {
        uint64_t problem[] = {signatures[op->id].hash, op->problem.identity, (uintptr_t)op->kind};
        if (!signatures[op->id].hash || !trace_op_logged(trace, op->id).calls || op->is.blas)
            continue;
        uint32_t id = interner_add(&problems, KEY_OF(problem));
        if (!kernels[id])
            kernels[id] = op->impl;
        else if (kernels[id] != op->impl)
            signatures[op->id].hash = signature_of(problem[0], hash_slice(slice_of(op->impl)));
    }
}

OpSignature *signatures_new(const Trace *trace) {
    OpSignature *signatures = alloc_zeroed(trace_op_count(trace), sizeof *signatures);
    bool only_helpers = true;
    for (size_t id = 0; id < trace_op_count(trace); id++)
        only_helpers &= trace_op(trace, id)->is.helper || !trace_op_logged(trace, id).calls;
    FOR_EACH_OP (op, trace) {
        if (only_helpers || !op->is.helper)
            signatures[op->id] = (OpSignature){op_signature(op), (float)or_zero(op_flops(op)),
                                               possible_side(op), false};
    }
    if (rule_applies(RULE_OTHER_KERNEL))
        tell_kernels_apart(trace, signatures);
    if (rule_applies(RULE_TILE_TWINS))
        keep_twins(trace, signatures);
    return signatures;
}
