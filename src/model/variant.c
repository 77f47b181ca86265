#include "model/variant.h"

#include <stdlib.h>

#include "base/alloc.h"

static const struct {
    const char *name;
    unsigned bits;
} TYPES[] = {[TYPE_F32] = {"f32", 32},
             [TYPE_BF16] = {"bf16", 16},
             [TYPE_F16] = {"f16", 16},
             [TYPE_INT8] = {"int8", 8},
             [TYPE_FP8] = {"fp8", 8}};

TypeFamily dtype_family(int index) {
    static const TypeFamily as_listed[] = {TYPE_F32, TYPE_BF16, TYPE_F16, TYPE_INT8, TYPE_FP8};
    return index < 0 ? TYPE_OTHER : as_listed[index];
}

const char *dtype_name(TypeFamily type) {
    return TYPES[type].name;
}

double dtype_bytes(TypeFamily type) {
    return TYPES[type].bits / 8.0;
}

// A float type applies to everything. Quantization applies to the inputs of products with weights.
static void retype(Variant *variant, Use use, TypeFamily type) {
    Op *op = &variant->op;
    unsigned bits = TYPES[type].bits;
    bool weighted = class_is_product(op->op_class) && use == USE_ROWS && !op->problem.batched &&
                    op->direction == FORWARD;
    for (size_t i = 0; i < (bits > 8 ? COUNT_OF(variant->own) : weighted ? 2 : 0); i++) {
        Tensor *tensor = &variant->own[i];
        if (tensor->family == TYPE_OTHER || tensor->family == TYPE_COMPLEX ||
            tensor->family == type)
            continue;
        variant->retyped |= i < 2;
        tensor->family = (uint8_t)type;
        tensor->bits = bits;
        // Quantized weights are packed once.
        tensor->layout = bits == 8 && i == 1 ? LAYOUT_PACKED : tensor->layout;
    }
    op->is.may_round &= !variant->retyped;
    op->is.isa = variant->retyped ? (Isa){0} : op->is.isa; // it gets another kernel
}

static void enlarge(Op *op, Use use, double factor) {
    Problem *problem = &op->problem;
    bool per_item = use == USE_PER_HEAD || problem->batched;
    *(per_item ? &problem->batch : &problem->m) *= factor;
    problem->weights *=
        per_item || (op->op_kind == KIND_BINARY && problem->weights == problem->src) ? factor : 1;
    problem->src *= factor;
    problem->dst *= factor;
    problem->extra_bytes *= factor;
    problem->extra_flops *= factor;
}

void variant_make(Variant *variant, const Op *op, Use use, Variation variation) {
    const Tensors *given = op->tensors;
    *variant = (Variant){*op, .own = {*given->src, *given->weights, *given->bias, *given->dst}};
    variant->tensors = alloc_copy(given, 1, sizeof *given + given->count * sizeof(Tensor));
    variant->op.tensors = variant->tensors;
    variant->tensors->src = &variant->own[0];
    variant->tensors->weights = &variant->own[1];
    variant->tensors->bias = &variant->own[2];
    variant->tensors->dst = &variant->own[3];
    if (variation.type)
        retype(variant, use, variation.type);
    if (variation.batch_factor > 0 && use != USE_WEIGHTS)
        enlarge(&variant->op, use, variation.batch_factor);
}

void variant_free(Variant *variant) {
    free(variant->tensors);
}
