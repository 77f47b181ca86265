#include "profile/reorders.h"

const char *reorder_purpose_name(ReorderPurpose purpose) {
    static const char *const names[] = {"", "weight packing", "layout change", "cast or copy",
                                        "transpose"};
    return names[purpose];
}

static uint64_t tensor_key(double elements, const char *tag) {
    uint64_t bits = 0;
    memcpy(&bits, &elements, sizeof bits);
    return hash_combine(bits, (uintptr_t)tag);
}

uint32_t tensor_set_add(Interner *set, double elements, const char *tag) {
    uint64_t key = tensor_key(elements, tag);
    return interner_add(set, KEY_OF(key));
}

static bool tensor_set_has(const Interner *set, double elements, const char *tag) {
    uint64_t key = tensor_key(elements, tag);
    return interner_find(set, KEY_OF(key)) != NOT_INTERNED;
}

static bool has_weights(const Op *op) {
    return op_is_linear(op) || op->op_class == CLASS_CONVOLUTION || op->op_class == CLASS_RNN;
}

static ReorderPurpose purpose_of(const Op *op, const Interner *weights, const Interner *activations,
                                 bool has_rnn) {
    const Tensor *src = op->tensors->src;
    const Tensor *dst = op->tensors->dst;
    double elements = op->problem.src;
    if (op->op_kind == KIND_TRANSFORM || src->tagged_as_weights || dst->tagged_as_weights)
        return REORDER_WEIGHTS;
    // An activation can be as large as a weight and in the same plain layout. It is then not
    // accused.
    bool as_weights =
        tensor_set_has(weights, elements, dst->tag) ||
        (src->layout == LAYOUT_BLOCKED && tensor_set_has(weights, elements, src->tag));
    bool as_activation = tensor_set_has(activations, elements, dst->tag) &&
                         tensor_set_has(activations, elements, src->tag);
    bool in_doubt =
        as_activation || (dst->layout != LAYOUT_BLOCKED && src->layout != LAYOUT_BLOCKED &&
                          tensor_set_has(activations, elements, dst->tag));
    if ((as_weights && !in_doubt) ||
        (has_rnn && op->problem.rank == 5 && !tensor_set_has(activations, elements, dst->tag)))
        return REORDER_WEIGHTS;
    if (src->tag == dst->tag)
        return REORDER_COPY;
    bool channels_move = src->layout == LAYOUT_CHANNELS_LAST || dst->layout == LAYOUT_CHANNELS_LAST;
    return channels_move || src->layout == LAYOUT_BLOCKED || dst->layout == LAYOUT_BLOCKED
               ? REORDER_LAYOUT
               : REORDER_TRANSPOSE;
}

uint8_t *reorders_classify(const Trace *trace) {
    AUTO(interner_free) Interner weights = {0};
    AUTO(interner_free) Interner activations = {0};
    bool has_rnn = false;
    FOR_EACH_OP (op, trace) {
        if (op->op_class == CLASS_REORDER || op->is.blas || !op->problem.known)
            continue;
        has_rnn = has_rnn || op->op_class == CLASS_RNN;
        if (has_weights(op))
            tensor_set_add(&weights, op->problem.weights, op->tensors->weights->tag);
        tensor_set_add(&activations, op->problem.src, op->tensors->src->tag);
        tensor_set_add(&activations, op->problem.dst, op->tensors->dst->tag);
    }
    uint8_t *purposes = alloc_zeroed(trace_op_count(trace), sizeof *purposes);
    FOR_EACH_OP (op, trace) {
        if (op->op_class == CLASS_REORDER)
            purposes[op->id] = (uint8_t)purpose_of(op, &weights, &activations, has_rnn);
    }
    return purposes;
}
