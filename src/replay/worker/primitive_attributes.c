#include <math.h>

#include "replay/worker/primitive.h"

enum {
    SCRATCHPAD_USER = 1,
    LAST_MODE = 15,
    OLD_ZERO_POINTS = 4096,
    SCALES = 4096,
    ZERO_POINTS = 8192
};

static void add_argument(Library *library, Primitive *primitive, int id, TensorSpec tensor) {
    primitive->arguments[primitive->argument_count++] =
        (Argument){id, library_describe(library, &tensor)};
}

static void add_post_op(Library *library, const OpSpec *spec, size_t index, void *list,
                        Primitive *primitive) {
    const PostOp *post = &spec->attributes.post_ops.items[index];
    int base = (library->major == 2 ? 16384 : 32768) * ((int)index + 1);
    Dims dims = dims_masked(spec->tensors[TENSOR_DST].dims, post->mask);
    if (post->type == POST_SUM) {
        int type = library_type(library, &post->data_type);
        if (library->major == 2 && !post->zero_point)
            DNNL(library, "post_ops_append_sum_v2", list, (float)post->scale, type);
        else
            DNNL(library, library->major == 2 ? "post_ops_append_sum_v3" : "post_ops_append_sum",
                 list, (float)post->scale, post->zero_point, type);
    } else if (post->type == POST_ELTWISE) {
        int algorithm = library_algorithm(library, &post->algorithm);
        float alpha = (float)post->alpha;
        float beta = (float)post->beta;
        if (library->major == 2)
            DNNL(library, "post_ops_append_eltwise", list, (float)post->scale, algorithm, alpha,
                 beta);
        else
            DNNL(library, "post_ops_append_eltwise", list, algorithm, alpha, beta);
    } else if (post->type == POST_BINARY) {
        TensorSpec operand = tensor_spec_plain(post->data_type.text, dims);
        operand.tag =
            *post->tag.text && !string_is(post->tag.text, "any") ? post->tag : operand.tag;
        operand.strides = post->strides;
        add_argument(library, primitive, base | ARGUMENT_SECOND_SRC, operand);
        const void *descriptor = primitive->arguments[primitive->argument_count - 1].descriptor;
        int algorithm = library_algorithm(library, &post->algorithm);
        DNNL(library, "post_ops_append_binary", list, algorithm, descriptor);
    } else if (post->type == POST_PRELU) {
        add_argument(library, primitive, base | ARGUMENT_WEIGHTS, tensor_spec_plain("f32", dims));
        DNNL(library, "post_ops_append_prelu", list, post->mask);
    } else {
        LIBRARY_FAIL(library, "replay cannot fuse a depthwise convolution");
    }
}

typedef struct {
    int argument;
    int64_t count; // of its scales or zero points
} Target;

static Target target_of(Library *library, const OpSpec *spec, const Quantization *one) {
    static const int arguments[] = {ARGUMENT_SRC, ARGUMENT_SRC, ARGUMENT_SECOND_SRC,
                                    ARGUMENT_WEIGHTS, ARGUMENT_DST};
    static const TensorRole roles[] = {TENSOR_SRC, TENSOR_SRC, TENSOR_WEIGHTS, TENSOR_WEIGHTS,
                                       TENSOR_DST};
    int index = slice_word_index(slice_of(one->argument.text), "src src0 src1 wei dst");
    if (index < 0 || (*one->mode.text && !string_is(one->mode.text, "host_scalar")) ||
        (one->groups.rank && library->major == 2)) {
        LIBRARY_FAIL(library, "replay cannot quantize %s in that way with this oneDNN",
                     one->argument.text);
        return (Target){ARGUMENT_SRC, 1};
    }
    Dims dims = dims_masked(spec->tensors[roles[index]].dims, one->mask);
    double count = ceil(dims_product(&dims) / fmax(1, dims_product(&one->groups)));
    if (count > 1e9)
        LIBRARY_FAIL(library, "it has too many scales or zero points");
    return (Target){arguments[index], count > 1e9 ? 1 : (int64_t)fmax(1, count)};
}

// Version 2 has the values of scales in the attributes, and but for a binary one set for the
// result.
static void set_old_scales(Library *library, const OpSpec *spec, const Quantization *one,
                           void *attributes) {
    Target target = target_of(library, spec, one);
    float *values = library_own(library, alloc_zeroed((size_t)target.count, sizeof *values), NULL);
    for (int64_t i = 0; i < target.count; i++)
        values[i] = 0.5F;
    bool is_by_channel = spec->kind != KIND_MATMUL && target.argument == ARGUMENT_WEIGHTS;
    if (spec->kind == KIND_BINARY)
        DNNL(library, "primitive_attr_set_scales", attributes, target.argument, target.count,
             one->mask, values);
    else if (one->mask || one == spec->attributes.scales.items)
        DNNL(library, "primitive_attr_set_output_scales", attributes, target.count,
             is_by_channel && one->mask ? 2 : one->mask, values);
}

static void set_quantization(Library *library, const OpSpec *spec, const Quantization *one,
                             bool is_scale, void *attributes, Primitive *primitive) {
    const char *setter = is_scale ? "primitive_attr_set_scales" : "primitive_attr_set_zero_points";
    const char *usual = is_scale ? "f32" : "s32";
    const char *type = *one->type.text ? one->type.text : usual;
    Target target = target_of(library, spec, one);
    Integers groups = integers_of(&one->groups);
    if (library->major == 2) {
        const int32_t given_later = INT32_MIN;
        DNNL(library, setter, attributes, target.argument, (int64_t)1, one->mask, &given_later);
    } else if (one->groups.rank || !string_is(type, usual)) {
        int number = library_type(library, &one->type);
        DNNL(library, setter, attributes, target.argument, one->mask, (int)one->groups.rank,
             &groups.size[0], number);
    } else {
        DNNL(library, FORMATTED("%s_mask", setter), attributes, target.argument, one->mask);
    }
    int id = is_scale ? SCALES : library->major == 2 ? OLD_ZERO_POINTS : ZERO_POINTS;
    add_argument(library, primitive, id | target.argument,
                 tensor_spec_plain(type, (Dims){1, {(double)target.count}}));
}

static void set_modes(Library *library, const Name *modes, void *attributes) {
    Slice rounding = slice_of(modes[ATTR_FPMATH].text);
    if (string_is(modes[ATTR_SCRATCHPAD].text, "user"))
        DNNL(library, "primitive_attr_set_scratchpad_mode", attributes, SCRATCHPAD_USER);
    if (rounding.length) {
        int mode = library_constant(library, "fpmath_mode2str", LAST_MODE,
                                    name_of(slice_take(&rounding, ':')).text);
        if (slice_is(rounding, "true"))
            DNNL(library, "primitive_attr_set_fpmath_mode_v2", attributes, mode, 1);
        else
            DNNL(library, "primitive_attr_set_fpmath_mode", attributes, mode);
    }
    if (*modes[ATTR_ACCUMULATION].text) {
        int mode = library_constant(library, "accumulation_mode2str", LAST_MODE,
                                    modes[ATTR_ACCUMULATION].text);
        DNNL(library, "primitive_attr_set_accumulation_mode", attributes, mode);
    }
    if (*modes[ATTR_DETERMINISTIC].text && library->major > 2)
        DNNL(library, "primitive_attr_set_deterministic", attributes, 1);
}

void *primitive_attributes(Library *library, const OpSpec *spec, Primitive *primitive) {
    const Attributes *given = &spec->attributes;
    void *attributes = NULL;
    void *list = NULL;
    if (given->dropout.is_on || given->reductions.count || *given->modes[ATTR_ROUNDING].text ||
        given->is_incomplete)
        LIBRARY_FAIL(library, "replay cannot set all of its attributes");
    DNNL(library, "primitive_attr_create", &attributes);
    DNNL(library, "post_ops_create", &list);
    library_own(library, attributes, "primitive_attr_destroy");
    library_own(library, list, "post_ops_destroy");
    for (size_t i = 0; i < given->post_ops.count; i++)
        add_post_op(library, spec, i, list, primitive);
    DNNL(library, "primitive_attr_set_post_ops", attributes, list);
    for (size_t i = 0; i < given->scales.count; i++) {
        if (library->major == 2)
            set_old_scales(library, spec, &given->scales.items[i], attributes);
        else
            set_quantization(library, spec, &given->scales.items[i], true, attributes, primitive);
    }
    for (size_t i = 0; i < given->zero_points.count; i++)
        set_quantization(library, spec, &given->zero_points.items[i], false, attributes, primitive);
    set_modes(library, given->modes, attributes);
    return attributes;
}
