#include "model/cost.h"

static double norm_flops_per_element(const Op *op) {
    return op->direction != FORWARD ? 8 : op->is.given_statistics ? 2 : op->is.rms ? 3 : 5;
}

// A square mask counts as half, by convention.
static double unmasked_share(const Op *op) {
    double queries = op->problem.m;
    double keys = op->problem.k;
    double side = fmin(queries, keys);
    double whole_rows = op->is.causal_from_end ? queries * (keys - side) : (queries - side) * keys;
    return queries == keys || side == 0 ? 0.5
                                        : (side * (side + 1) / 2 + whole_rows) / (queries * keys);
}

double op_flops(const Op *op) {
    const Problem *problem = &op->problem;
    double product = round(2 * problem->batch * problem->m * problem->k * problem->n);
    bool backward = op->direction != FORWARD;
    if (!problem->known)
        return NAN;
    switch ((OpKind)op->op_kind) {
    case KIND_CONVOLUTION:
    case KIND_DECONVOLUTION:
    case KIND_INNER_PRODUCT:
    case KIND_MATMUL:
    case KIND_GEMM_API:
    case KIND_BRGEMM:
        return op->tensors->src->family == TYPE_COMPLEX ? 4 * product
                                                        : product + problem->extra_flops;
    case KIND_SDPA:
        return round(product * (op->is.causal ? unmasked_share(op) : 1)) * (backward ? 2.5 : 1);
    case KIND_GATED_MLP:
        return 3 * product;
    case KIND_RNN:
        return 2 * problem->m * problem->weights * (backward ? 2 : 1);
    case KIND_POOLING:
        return problem->dst * problem->k;
    case KIND_BATCH_NORM:
    case KIND_LAYER_NORM:
    case KIND_GROUP_NORM:
        return problem->src * norm_flops_per_element(op);
    case KIND_LRN:
        return problem->src * (2 * problem->k + 3);
    case KIND_SOFTMAX:
        return 5 * problem->src;
    case KIND_ELTWISE:
    case KIND_PRELU:
    case KIND_REDUCTION:
        return problem->src;
    case KIND_BINARY:
        return problem->dst;
    case KIND_RESAMPLING:
        return op->is.algorithm == ALG_INTERPOLATING ? ldexp(problem->dst, problem->rank - 1) : 0;
    case KIND_SUM:
        return (problem->k - 1) * problem->dst;
    case KIND_CONCAT:
    case KIND_REORDER:
    case KIND_SHUFFLE:
    case KIND_TRANSFORM:
    case KIND_ZERO_PAD:
        return 0;
    case KIND_UNKNOWN:
    case KIND_PARTITION:
        break;
    }
    return NAN;
}

static double bytes_of(double elements, const Tensor *tensor) {
    return elements == 0 ? 0 : tensor->bits ? elements * tensor->bits / 8 : NAN;
}

static double partition_bytes(const Tensors *tensors) {
    double bytes = tensors->count ? 0 : NAN;
    for (size_t i = 0; i < tensors->count; i++)
        bytes += bytes_of(tensors->all[i].elements, &tensors->all[i]);
    return isfinite(bytes) ? bytes : NAN;
}

double op_bytes(const Op *op) {
    const Problem *problem = &op->problem;
    const Tensors *tensors = op->tensors;
    if (op->op_kind == KIND_PARTITION)
        return partition_bytes(tensors);
    if (!problem->known || op->op_kind == KIND_ZERO_PAD)
        return NAN;
    bool reads_gradient =
        op->direction != FORWARD && (op->op_class == CLASS_ACTIVATION ||
                                     op->op_class == CLASS_NORM || op->op_class == CLASS_SOFTMAX);
    return bytes_of(problem->src, tensors->src) * (reads_gradient ? 2 : 1) +
           bytes_of(problem->weights, tensors->weights) + bytes_of(problem->bias, tensors->bias) +
           bytes_of(problem->dst, tensors->dst) + problem->extra_bytes;
}

double op_least_bytes(const Op *op) {
    const Problem *problem = &op->problem;
    const Tensors *tensors = op->tensors;
    static const bool IN_PLACE[CLASS_COUNT] = {[CLASS_SOFTMAX] = true,
                                               [CLASS_NORM] = true,
                                               [CLASS_ACTIVATION] = true,
                                               [CLASS_POOLING] = true,
                                               [CLASS_ELEMENTWISE] = true};
    bool in_place = IN_PLACE[op->op_class] && problem->src >= problem->dst;
    bool windowed = op->op_kind == KIND_CONVOLUTION || op->op_kind == KIND_POOLING;
    // A stride beyond the kernel passes over some of the input, and a group may get no rows.
    double read =
        problem->batch * problem->m * problem->k * (op->op_kind == KIND_POOLING ? problem->n : 1);
    double unread = windowed ? fmax(0, problem->src - read) : 0;
    double unused =
        tensors->src->layout == LAYOUT_SPARSE ? problem->weights - problem->k * problem->n : 0;
    double shared =
        fmin(bytes_of(problem->dst, tensors->dst), bytes_of(problem->src, tensors->src));
    return op_bytes(op) - problem->extra_bytes - bytes_of(unread, tensors->src) -
           bytes_of(unused, tensors->weights) - (in_place ? shared : 0);
}

double op_bytes_written(const Op *op) {
    const Problem *problem = &op->problem;
    if (op->direction == BACKWARD_WEIGHTS)
        return bytes_of(problem->weights, op->tensors->weights);
    return op->direction == FORWARD ? bytes_of(problem->dst, op->tensors->dst)
                                    : bytes_of(problem->src, op->tensors->src);
}
