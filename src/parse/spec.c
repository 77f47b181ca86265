#include "parse/spec.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/alloc.h"

Name name_of(Slice text) {
    Name name = {""};
    snprintf(name.text, sizeof name.text, "%.*s", SLICE_ARGS(slice_at_most(text, sizeof name)));
    return name;
}

bool tensor_is_free(const Tensor *tensor) {
    bool is_compensated =
        tensor->flags[0] && !string_is(tensor->flags, "f0") && string_is(tensor->name, "wei");
    return tensor_was_left_to_library(tensor) || is_compensated ||
           tensor->layout == LAYOUT_PACKED ||
           slice_is_one_of(slice_of(tensor->tag), "opaque wino * any");
}

TensorSpec tensor_spec_plain(const char *type, Dims dims) {
    return (TensorSpec){name_of(slice_of(type)), name_of((Slice){"abcdefghijkl", dims.rank}), dims,
                        .signed_compensation = NO_MASK, .zero_point_compensation = NO_MASK};
}

Dims dims_masked(Dims dims, int mask) {
    for (size_t i = 0; i < dims.rank; i++)
        dims.size[i] = (unsigned)mask >> i & 1 ? dims.size[i] : 1;
    return dims;
}

static int mask_after(const char *flags, const char *key) {
    const char *found = strstr(flags, key);
    return found ? (int)fmod(leading_number(slice_of(found + strlen(key)), 0), 1 << MAX_RANK)
                 : NO_MASK;
}

// oneDNN 0.x names no types for most kinds.
static TensorSpec read_tensor(const Tensor *tensor) {
    TensorSpec spec = {.signed_compensation = NO_MASK, .zero_point_compensation = NO_MASK};
    if (!tensor || !*tensor->name || string_is(tensor->type, "undef"))
        return spec;
    spec.type = name_of(slice_of(*tensor->type ? tensor->type : "f32"));
    spec.tag = name_of(slice_of(tensor->tag));
    spec.library_chose = tensor_is_free(tensor);
    spec.signed_compensation = mask_after(tensor->flags, ":s8m");
    spec.zero_point_compensation = mask_after(tensor->flags, ":zpm");
    if (tensor->layout == LAYOUT_BLOCKED || !dims_parse(&spec.strides, slice_of(tensor->strides)))
        spec.strides = (Dims){0};
    return spec;
}

static double real_of(Slice text) {
    return text.length ? strtod(name_of(text).text, NULL) : NAN;
}

static Dims take_dims(Slice *list) {
    Dims dims;
    Slice text = slice_at_most(*list, strcspn(list->data, ": "));
    *list = slice_after(*list, text.length + (text.length < list->length));
    return dims_parse(&dims, text) ? dims : (Dims){0};
}

size_t tensor_tag_rank(const TensorSpec *tensor) {
    size_t letters = strcspn(tensor->tag.text, "0123456789");
    return strspn(tensor->tag.text, "abcdefghijklABCDEFGHIJKL") < letters ? 0 : letters;
}

static double along(const Keyed *keyed, char prefix, char axis, double fallback) {
    return keyed_get(keyed, (char[]){prefix, axis, '\0'}, fallback);
}

// Keys name a height even where the tensor has none, so its tag says which axes there are.
static const char *spatial_axes(const OpSpec *spec, const Keyed *keyed) {
    size_t rank = tensor_tag_rank(&spec->tensors[TENSOR_SRC]);
    const char *axes = "dhw";
    while (*axes && (along(keyed, 'i', *axes, 0) == 0 ||
                     (rank && rank < 2 + strlen(axes) && along(keyed, 'i', *axes, 0) == 1)))
        axes++;
    return axes;
}

static Dims with_axes(Dims dims, const Keyed *keyed, char prefix, const char *axes) {
    for (; *axes; axes++)
        dims.size[dims.rank++] = along(keyed, prefix, *axes, 1);
    return dims;
}

// The log leaves out the padding at the far end. Frameworks make it the same if that fits.
static WindowAxis read_axis(const Keyed *keyed, char name, bool is_transposed) {
    WindowAxis axis = {along(keyed, 'k', name, 1), fmax(1, along(keyed, 's', name, 1)),
                       along(keyed, 'd', name, 0), along(keyed, 'p', name, 0), 0};
    double wide = along(keyed, "io"[is_transposed], name, 1);
    double narrow = along(keyed, "oi"[is_transposed], name, 1);
    double least = (narrow - 1) * axis.stride + (axis.kernel - 1) * (axis.dilation + 1) + 1 - wide -
                   axis.padding_before;
    axis.padding_after = axis.padding_before >= least && axis.padding_before < least + axis.stride
                             ? axis.padding_before
                             : least;
    return axis;
}

static void read_keyed_sizes(OpSpec *spec, const Keyed *keyed) {
    TensorSpec *tensors = spec->tensors;
    const char *axes = spatial_axes(spec, keyed);
    double images = keyed_get(keyed, "mb", 1);
    double in = keyed_get(keyed, "ic", 1);
    double out = keyed_get(keyed, "oc", in);
    double groups = keyed_get(keyed, "g", 0);
    bool resizes = along(keyed, 'o', 'w', 0) > 0;
    tensors[TENSOR_SRC].dims = with_axes((Dims){2, {images, in}}, keyed, 'i', axes);
    tensors[TENSOR_DST].dims = with_axes((Dims){2, {images, out}}, keyed, "io"[resizes], axes);
    tensors[TENSOR_BIAS].dims = (Dims){1, {out}};
    if (spec->kind == KIND_INNER_PRODUCT) {
        tensors[TENSOR_WEIGHTS].dims = with_axes((Dims){2, {out, in}}, keyed, 'i', axes);
        tensors[TENSOR_DST].dims.rank = 2;
        return;
    }
    // 0.x wrote "g1" for weights without groups.
    const char *tag = tensors[TENSOR_WEIGHTS].tag.text;
    bool is_grouped = groups > 1 || !strpbrk(tag, "oO") || strpbrk(tag, "gG");
    if (spec->kind != KIND_SHUFFLE)
        spec->groups = is_grouped ? groups : 0;
    tensors[TENSOR_WEIGHTS].dims =
        with_axes(is_grouped && groups > 0 ? (Dims){3, {groups, out / groups, in / groups}}
                                           : (Dims){2, {out, in}},
                  keyed, 'k', axes);
    for (size_t i = 0; axes[i]; i++)
        spec->window[i] = read_axis(keyed, axes[i], spec->kind == KIND_DECONVOLUTION);
    if (spec->kind == KIND_LRN) {
        spec->alpha = keyed_get(keyed, "ls", 5);
        spec->beta = 0.75;
    }
}

// Before 2.0, a matmul's sizes had keys, and so had those of an eltwise and a softmax.
static void read_old_sizes(OpSpec *spec, const Op *op, const Keyed *keyed) {
    const Problem *problem = &op->problem;
    Dims *src = &spec->tensors[TENSOR_SRC].dims;
    if (op->op_class != CLASS_MATMUL) {
        for (; src->rank < keyed->count && src->rank < MAX_RANK; src->rank++)
            src->size[src->rank] = keyed->items[src->rank].value;
        return;
    }
    bool is_batched = problem->rank > 2;
    *src = is_batched ? (Dims){3, {problem->batch, problem->m, problem->k}}
                      : (Dims){2, {problem->m, problem->k}};
    spec->tensors[TENSOR_WEIGHTS].dims = is_batched
                                             ? (Dims){3, {problem->batch, problem->k, problem->n}}
                                             : (Dims){2, {problem->k, problem->n}};
}

// The result of a matmul or a binary has the larger size wherever an input is broadcast.
static void derive_result(OpSpec *spec, const Op *op) {
    TensorSpec *tensors = spec->tensors;
    const Dims *second = &tensors[TENSOR_WEIGHTS].dims;
    Dims dst = tensors[TENSOR_SRC].dims;
    for (size_t i = 0; i < dst.rank && i < second->rank; i++) {
        bool is_row = op->op_class == CLASS_MATMUL && i + 2 == dst.rank;
        bool is_column = op->op_class == CLASS_MATMUL && i + 1 == dst.rank;
        dst.size[i] = is_column || (dst.size[i] == 1 && !is_row) ? second->size[i] : dst.size[i];
    }
    tensors[TENSOR_DST].dims = dst;
    tensors[TENSOR_BIAS].dims =
        dims_masked(dst, spec->bias_mask == NO_MASK ? 1 << dst.rank >> 1 : spec->bias_mask);
}

static void read_sizes(OpSpec *spec, const Op *op) {
    TensorSpec *tensors = spec->tensors;
    Slice list = slice_of(op->shape);
    Keyed keyed;
    bool has_keys = keyed_parse(&keyed, list);
    bool is_matmul = op->op_class == CLASS_MATMUL && op->op_kind != KIND_INNER_PRODUCT;
    if (is_matmul ? is_letter(*op->shape)
                  : has_keys && (op->op_kind == KIND_ELTWISE || op->op_kind == KIND_SOFTMAX)) {
        read_old_sizes(spec, op, &keyed);
    } else if (has_keys) {
        read_keyed_sizes(spec, &keyed);
        const char *power = strstr(op->shape, "beta");
        spec->beta = power ? real_of(slice_of(power + strlen("beta"))) : spec->beta;
        return;
    } else {
        tensors[TENSOR_SRC].dims = take_dims(&list);
        tensors[TENSOR_WEIGHTS].dims = take_dims(&list);
    }
    bool is_second_the_result = op->op_kind == KIND_REDUCTION || op->op_kind == KIND_RESAMPLING;
    tensors[TENSOR_DST].dims = tensors[is_second_the_result ? TENSOR_WEIGHTS : TENSOR_SRC].dims;
    if (is_matmul || op->op_kind == KIND_BINARY)
        derive_result(spec, op);
}

// They were a number up to 1.1, and 'S' stood for scale and shift up to 2.7.
static unsigned read_norm_flags(Slice flags) {
    unsigned old = (unsigned)fmod(leading_number(flags, 0), 8);
    Label letters = label_printf("%.*s%s%s%s", SLICE_ARGS(flags), old & 1 ? "G" : "",
                                 old & 2 || slice_find(flags, "S") ? "CH" : "", old & 4 ? "R" : "");
    unsigned bits = 0;
    for (unsigned bit = 0; NORM_FLAG_LETTERS[bit]; bit++)
        bits |= strchr(letters.text, NORM_FLAG_LETTERS[bit]) ? 1U << bit : 0;
    return bits;
}

static RnnSpec read_rnn(const Op *op) {
    Slice direction = field_value(op->aux, "direction");
    Slice activation = field_value(op->aux, "activation");
    slice_take(&direction, '_');
    return (RnnSpec){name_of(direction),
                     name_of(slice_skip(&activation, "eltwise_") ? activation : slice_of("")),
                     name_of(field_value(op->aux, "flags")), strstr(op->aux, "flags:") != NULL};
}

static AttentionSpec read_attention(const Op *op) {
    bool has_mask = field_value(op->aux, "msk").length || op_tensor(op, "msk");
    return (AttentionSpec){op->is.causal_from_end ? MASK_CAUSAL_FROM_END
                           : op->is.causal        ? MASK_CAUSAL
                           : has_mask             ? MASK_BUFFER
                                                  : MASK_NONE,
                           slice_starts(field_value(op->aux, "scl"), "div")};
}

static void read_parameters(OpSpec *spec, const Op *op) {
    // 1.0 wrote "alg:eltwise_relu:ALPHA:BETA".
    Slice rest = field_value(op->aux, "alg");
    spec->algorithm = name_of(slice_take(&rest, ':'));
    bool reduces = op->op_kind == KIND_REDUCTION;
    spec->alpha = real_of(rest.length ? slice_take(&rest, ':')
                                      : field_value(op->aux, reduces ? "p" : "alpha"));
    spec->beta = real_of(rest.length ? rest : field_value(op->aux, reduces ? "eps" : "beta"));
    spec->axis = leading_number(field_value(op->aux, "axis"), NAN);
    spec->norm_flags =
        op->op_class == CLASS_NORM ? read_norm_flags(field_value(op->aux, "flags")) : 0;
    spec->bias_mask = mask_after(op->tensors->bias->flags, "_mask");
    spec->runtime_dims = name_of(field_value(
        op->aux, op->op_kind == KIND_REORDER ? "runtime-dim-mask" : "runtime_dims_masks"));
    spec->blocks = leading_number(field_value(op->aux, "bs"), NAN);
    if (op->op_kind == KIND_RNN)
        spec->rnn = read_rnn(op);
    if (op->op_kind == KIND_SDPA)
        spec->attention = read_attention(op);
    if (op->op_kind == KIND_SHUFFLE)
        spec->groups = leading_number(
            field_value(op->aux, strstr(op->aux, "group_size") ? "group_size" : "group"), NAN);
    for (const Tensor *tensor = op->tensors->all + op->tensors->count;
         tensor-- > op->tensors->all;) {
        if (strstr(tensor->name, "scale") || strstr(tensor->name, "shift"))
            spec->scale_type = name_of(slice_of(tensor->type));
    }
    if (op->op_kind == KIND_SOFTMAX && !string_starts(spec->algorithm.text, "softmax_"))
        spec->algorithm =
            string_is(op->kind, "logsoftmax") ? (Name){"softmax_log"} : (Name){"softmax_accurate"};
}

// gemm_api gives a leading dimension where a primitive gives strides.
static void read_leading_dimension(TensorSpec *tensor, const Op *op, const char *key) {
    double leading = leading_number(field_value(op->attrs, key), 0);
    if (op->op_kind == KIND_GEMM_API && leading > 0)
        tensor->strides =
            string_is(tensor->tag.text, "ab") ? (Dims){2, {leading, 1}} : (Dims){2, {1, leading}};
}

// 2.x's output scales became scales of the weights, or of a reorder's source. Their mask was of the
// result's dimensions.
static void move_output_scales(OpSpec *spec, const Op *op) {
    Quantization *scales = &spec->attributes.scales.items[0];
    if (!string_is(scales->argument.text, "output"))
        return;
    scales->argument = op->tensors->weights->bits ? (Name){"wei"} : (Name){"src"};
    if (scales->mask && (op->op_class == CLASS_CONVOLUTION || op->op_kind == KIND_INNER_PRODUCT))
        scales->mask = spec->groups > 0 ? 3 : 1;
}

void spec_read(OpSpec *spec, const Op *op) {
    const Tensors *tensors = op->tensors;
    const Tensor *gradient = op_tensor(op, "diff");
    gradient = gradient ? gradient : op_tensor(op, "diff_dst");
    gradient = gradient ? gradient : op_tensor(op, "diff_src");
    const Tensor *fused = op_tensor(op, "src_fused");
    *spec =
        (OpSpec){op->op_kind, op->direction, op->is.for_training,
                 .tensors = {read_tensor(tensors->src), read_tensor(tensors->weights),
                             read_tensor(tensors->bias), read_tensor(fused ? fused : tensors->dst),
                             read_tensor(gradient), read_tensor(op_tensor(op, "stats"))}};
    read_parameters(spec, op);
    attributes_read(&spec->attributes, op->attrs);
    if (op->problem.known && !strchr(op->shape, '+'))
        read_sizes(spec, op);
    Dims *rows = &spec->tensors[TENSOR_STATISTICS].dims;
    *rows = spec->tensors[TENSOR_GRADIENT].dims = spec->tensors[TENSOR_SRC].dims;
    rows->rank -= rows->rank > 0;
    read_leading_dimension(&spec->tensors[TENSOR_SRC], op, "lda");
    read_leading_dimension(&spec->tensors[TENSOR_WEIGHTS], op, "ldb");
    move_output_scales(spec, op);
}
