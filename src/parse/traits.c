#include "parse/traits.h"

#include <math.h>

#include "base/alloc.h"
#include "parse/sizes.h"

static const struct {
    const char *names;
    Algorithm algorithm;
} ALGORITHMS[] = {
    {"gelu_erf", ALG_GELU_ERF},
    {"gelu_tanh gelu", ALG_GELU_TANH},
    {"swish", ALG_SWISH},
    {"logistic logistic_use_dst_for_bwd elu elu_use_dst_for_bwd", ALG_SIGMOID},
    {"tanh tanh_use_dst_for_bwd mish soft_relu logsigmoid log pow", ALG_TANH},
    {"exp exp_use_dst_for_bwd", ALG_EXP},
};

static Algorithm algorithm_of(const Op *op) {
    if (strstr(op->alg, "winograd") || impl_has(op->impl, "wino"))
        return ALG_WINOGRAD;
    if (op->op_kind == KIND_RESAMPLING && strstr(op->alg, "linear"))
        return ALG_INTERPOLATING;
    for (size_t i = 0; op->op_kind == KIND_ELTWISE && i < COUNT_OF(ALGORITHMS); i++) {
        if (slice_is_one_of(slice_of(op->alg), ALGORITHMS[i].names))
            return ALGORITHMS[i].algorithm;
    }
    return ALG_OTHER;
}

// A wrapper's name comes first, and the kernel that does the work after the last '+'.
static bool is_reference(const Op *op) {
    const char *inner = strrchr(op->impl, '+');
    bool fast_anyway = op->op_kind == KIND_RNN || op->op_kind == KIND_CONCAT ||
                       op->op_kind == KIND_SUM || op->op_kind == KIND_ZERO_PAD ||
                       string_starts(op->impl, "ref_fused");
    return !fast_anyway && op->op_kind != KIND_PARTITION &&
           (impl_has(inner ? inner + 1 : op->impl, "ref") || string_is(op->impl, "reference"));
}

static bool is_generic(const Op *op) {
    // For these, the simple kernel is the usual one.
    if (op->op_kind == KIND_CONCAT || op->op_kind == KIND_SUM || op->op_kind == KIND_RNN)
        return false;
    if (op->op_kind == KIND_PARTITION)
        return op->op_class == CLASS_ATTENTION && strstr(op->impl, "larger_partition");
    bool unrolls_images = op->op_class == CLASS_CONVOLUTION && impl_has(op->impl, "gemm") &&
                          !impl_has(op->impl, "acl");
    return unrolls_images || impl_has(op->impl, "simple") || impl_has(op->impl, "generic") ||
           impl_has(op->impl, "ncsp") || impl_has(op->impl, "nspc");
}

// A blocked image keeps the order of its dimensions, and has blocks of channels only.
static bool is_packed(const Tensor *tensor) {
    return tensor->layout == LAYOUT_BLOCKED && !string_starts(tensor->tag, "aBc") &&
           !string_starts(tensor->tag, "nC");
}

static void read_kernel(Op *op) {
    Traits *is = &op->is;
    is->isa = isa_from_impl(op->impl);
    is->algorithm = algorithm_of(op);
    is->device = string_starts(op->engine, "cpu")   ? DEVICE_CPU
                 : string_starts(op->engine, "gpu") ? DEVICE_GPU
                                                    : DEVICE_UNKNOWN;
    is->device_number = (uint8_t)fmin(UINT8_MAX, leading_number(field_value(op->engine, "gpu"), 0));
    is->plain_gemm = impl_has(op->impl, "gemm") && impl_has(op->impl, "jit") &&
                     is->isa.level == ISA_UNKNOWN && is->device == DEVICE_CPU;
    is->crosses_devices = strchr(op->engine, '2') != NULL;
    is->calls_blas = !source_is_blas(op->source) && impl_has(op->impl, "blas");
    is->reference = is_reference(op);
    is->generic = is_generic(op);
    is->per_head = impl_has(op->impl, "decomp");
    is->helper |= op->op_class == CLASS_REORDER;
    is->packs =
        op->op_kind == KIND_REORDER && (is_packed(op->tensors->src) || is_packed(op->tensors->dst));
    is->one_thread |= op->op_kind == KIND_BRGEMM || op->op_kind == KIND_TRANSFORM;
}

static void read_attributes(Op *op) {
    Traits *is = &op->is;
    Slice rounding = field_value(op->attrs, "attr-fpmath");
    is->user_scratchpad = strstr(op->attrs, "attr-scratchpad:user") != NULL;
    is->may_round = rounding.length && !slice_starts(rounding, "strict");
    is->fuses_activation = strstr(op->attrs, "eltwise_") || strstr(op->attrs, "prelu") ||
                           op->op_kind == KIND_GATED_MLP || strstr(op->kind, "_relu") ||
                           (op->op_kind == KIND_BATCH_NORM && strpbrk(op->aux, "RA"));
    is->fuses_elementwise = strstr(op->attrs, "binary_") || strstr(op->attrs, "post-ops:sum");
}

void traits_read(Op *op) {
    Traits *is = &op->is;
    Slice flags = field_value(op->aux, "flags");
    read_kernel(op);
    read_attributes(op);
    is->for_training = string_is(op->prop, "forward_training");
    is->causal_from_end = strstr(op->aux, "bottom") != NULL;
    is->causal = strstr(op->aux, "causal") != NULL;
    // Up to 1.1 the flags were a number, whose lowest bit stood for 'G'.
    is->given_statistics =
        slice_count_digits(flags) ? slice_end(flags)[-1] % 2 : slice_find(flags, "G") != NULL;
    is->affine = slice_find(flags, "C") || slice_find(flags, "H") || slice_find(flags, "S");
    is->rms = slice_find(flags, "M") != NULL;
    is->unreadable = !op->problem.known && !strstr(op->tensors->layouts, "sparse") &&
                     op->op_kind != KIND_UNKNOWN && op->op_kind != KIND_PARTITION && *op->shape &&
                     !strchr(op->shape, '*') &&
                     !strstr(op->shape, "-9223372036854775808"); // 1.x's '*'
}
