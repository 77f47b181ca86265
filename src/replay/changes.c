#include "replay/changes.h"

#include "base/alloc.h"

static bool is_convolution(const OpSpec *spec) {
    return spec->kind == KIND_CONVOLUTION || spec->kind == KIND_DECONVOLUTION;
}

static bool is_product(const OpSpec *spec) {
    return is_convolution(spec) || spec->kind == KIND_MATMUL || spec->kind == KIND_GEMM_API ||
           spec->kind == KIND_INNER_PRODUCT;
}

static bool is_blocked(const TensorSpec *tensor) {
    return tensor_tag_rank(tensor) != strlen(tensor->tag.text) || !*tensor->tag.text;
}

// Returns whether that changes anything.
static bool set_free(TensorSpec *tensor) {
    bool was_fixed = !tensor->library_chose && !is_blocked(tensor);
    tensor->library_chose = true;
    return was_fixed;
}

void spec_free_blocked_layouts(OpSpec *spec) {
    for (TensorRole role = 0; role < TENSOR_COUNT && is_product(spec); role++)
        spec->tensors[role].library_chose |= is_blocked(&spec->tensors[role]);
}

static bool free_activations(OpSpec *spec) {
    bool src = set_free(&spec->tensors[TENSOR_SRC]);
    bool dst = set_free(&spec->tensors[TENSOR_DST]);
    return src || dst;
}

static Name channels_last_tag(size_t rank) {
    return rank == 4 ? (Name){"acdb"} : (Name){"acdeb"};
}

// A model in channels last has its weights so too. Where they are packed into that order already,
// only the source of their reorder changes.
static bool pack_from_channels_last(OpSpec *spec) {
    TensorSpec *src = &spec->tensors[TENSOR_SRC];
    if (!slice_is_one_of(slice_of(src->tag.text), "abcd abcde") ||
        !string_starts(spec->tensors[TENSOR_DST].tag.text, "Acd"))
        return false;
    src->tag = channels_last_tag(src->dims.rank);
    src->strides = (Dims){0};
    return true;
}

static bool set_channels_last(OpSpec *spec) {
    static const TensorRole roles[] = {TENSOR_SRC, TENSOR_DST, TENSOR_GRADIENT};
    size_t rank = spec->tensors[TENSOR_SRC].dims.rank;
    Name tag = channels_last_tag(rank);
    bool is_of_images = is_convolution(spec) || spec->kind == KIND_POOLING ||
                        spec->kind == KIND_BATCH_NORM || spec->kind == KIND_GROUP_NORM ||
                        spec->kind == KIND_RESAMPLING || spec->kind == KIND_LRN;
    if (!is_of_images || (rank != 4 && rank != 5) ||
        string_is(spec->tensors[TENSOR_SRC].tag.text, tag.text))
        return false;
    for (size_t i = 0; i < COUNT_OF(roles); i++) {
        TensorSpec *tensor = &spec->tensors[roles[i]];
        tensor->tag = tag;
        tensor->strides = (Dims){0};
        tensor->library_chose = false;
    }
    set_free(&spec->tensors[TENSOR_WEIGHTS]);
    return true;
}

// The result stays what it was, so only the input has to be converted.
static bool narrow(OpSpec *spec, Name src, Name weights) {
    TensorSpec *tensors = spec->tensors;
    if (!is_product(spec) || spec->direction != FORWARD ||
        !string_is(tensors[TENSOR_SRC].type.text, "f32"))
        return false;
    tensors[TENSOR_SRC].type = src;
    tensors[TENSOR_WEIGHTS].type = weights;
    set_free(&tensors[TENSOR_WEIGHTS]);
    if (is_convolution(spec))
        free_activations(spec);
    spec->attributes.modes[ATTR_FPMATH] = (Name){""};
    return true;
}

bool change_apply(Change change, OpSpec *spec, bool has_fixed_weights) {
    switch (change) {
    case CHANGE_FREE_LAYOUTS: {
        // A matmul's activations stay plain whoever chooses.
        bool images = is_convolution(spec) && free_activations(spec);
        return is_product(spec) &&
               ((set_free(&spec->tensors[TENSOR_WEIGHTS]) && !has_fixed_weights) || images);
    }
    case CHANGE_CHANNELS_LAST:
        return spec->kind == KIND_REORDER ? pack_from_channels_last(spec) : set_channels_last(spec);
    case CHANGE_PACKED_WEIGHTS:
        return is_product(spec) && has_fixed_weights && set_free(&spec->tensors[TENSOR_WEIGHTS]);
    case CHANGE_NO_POST_OPS: {
        size_t count = spec->attributes.post_ops.count;
        spec->attributes.post_ops.count = 0;
        return count;
    }
    case CHANGE_BF16:
        return narrow(spec, (Name){"bf16"}, (Name){"bf16"});
    case CHANGE_INT8:
        spec->attributes.scales = (Quantizations){{{.argument = {"wei"}}}, 1};
        return has_fixed_weights && narrow(spec, (Name){"u8"}, (Name){"s8"});
    default:
        return false;
    }
}

static TensorSpec fixed(TensorSpec tensor) {
    tensor.library_chose = false;
    return tensor;
}

static OpSpec post_op_alone(const PostOp *post, TensorSpec dst) {
    OpSpec spec = {KIND_ELTWISE, .algorithm = post->algorithm,
                   .tensors = {[TENSOR_SRC] = dst, [TENSOR_DST] = dst}, .alpha = post->alpha,
                   .beta = post->beta};
    if (post->type == POST_ELTWISE)
        return spec;
    Dims dims = dims_masked(dst.dims, post->type == POST_SUM ? -1 : post->mask);
    spec.kind = post->type == POST_PRELU ? KIND_PRELU : KIND_BINARY;
    spec.algorithm = post->type == POST_SUM ? (Name){"binary_add"} : post->algorithm;
    spec.tensors[TENSOR_WEIGHTS] = dims_product(&dims) == dims_product(&dst.dims)
                                       ? dst
                                       : tensor_spec_plain(dst.type.text, dims);
    return spec;
}

bool change_extra(const OpSpec *before, const OpSpec *after, bool has_fixed_weights, size_t index,
                  OpSpec *extra) {
    static const TensorRole roles[] = {TENSOR_SRC, TENSOR_DST, TENSOR_WEIGHTS};
    for (size_t i = 0; i < COUNT_OF(roles); i++) {
        if (roles[i] == TENSOR_WEIGHTS && has_fixed_weights)
            continue;
        TensorSpec old = fixed(before->tensors[roles[i]]);
        TensorSpec new = fixed(after->tensors[roles[i]]);
        if ((string_is(old.type.text, new.type.text) && string_is(old.tag.text, new.tag.text)) ||
            index--)
            continue;
        bool is_result = roles[i] == TENSOR_DST;
        *extra = (OpSpec){KIND_REORDER, .tensors = {[TENSOR_SRC] = is_result ? new : old,
                                                    [TENSOR_DST] = is_result ? old : new}};
        return true;
    }
    if (after->attributes.post_ops.count || index >= before->attributes.post_ops.count)
        return false;
    *extra = post_op_alone(&before->attributes.post_ops.items[index],
                           fixed(before->tensors[TENSOR_DST]));
    return true;
}
