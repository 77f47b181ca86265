#include "replay/worker/primitive.h"

#include <dlfcn.h>
#include <math.h>

#include "base/stats.h"

enum {
    FORWARD_TRAINING = 64,
    FORWARD_INFERENCE = 96,
    BACKWARD_ALL = 128,
    BACKWARD_ONLY_DATA = 160
};
enum { QUERY_ARGUMENT = 255, OLD_OPERATION_WORDS = 2048 };
static const float EPSILON = 1e-5F;

// A primitive descriptor in the making.
typedef struct {
    Library *library;
    const OpSpec *spec;
    Direction direction;
    int prop;
    int algorithm;
    void *src, *weights, *bias, *dst, *gradient, *statistics;
    const int64_t *kernel, *strides, *dilations, *before, *after;
    void *attributes;
    void *forward; // a backward primitive is made from its forward one
    void *made;
    int64_t operation[OLD_OPERATION_WORDS]; // version 2 first describes it in a struct
} Plan;

// Each does nothing with the other version, and BOTH is for equal arguments.
#define IN_2(name, ...)                                                                            \
    if (plan->library->major == 2)                                                                 \
    DNNL(plan->library, FORMATTED("%s_desc_init", name), &plan->operation[0], __VA_ARGS__)
#define IN_3(name, ...)                                                                            \
    if (plan->library->major == 3)                                                                 \
    DNNL(plan->library, FORMATTED("%s_primitive_desc_create", name), &plan->made,                  \
         plan->library->engine, __VA_ARGS__, plan->attributes)
#define FORWARD_IN_BOTH(old_name, name, ...)                                                       \
    IN_2(old_name, __VA_ARGS__);                                                                   \
    IN_3(name, __VA_ARGS__)
#define BACKWARD_IN_BOTH(old_name, name, ...)                                                      \
    IN_2(old_name, __VA_ARGS__);                                                                   \
    IN_3(name, __VA_ARGS__, plan->forward)

static float real(double value) {
    return (float)fmax(-3.4e38, fmin(3.4e38, or_zero(value)));
}

static void plan_convolution(Plan *plan) {
    static const char *const directions[] = {"forward", "backward_data", "backward_weights",
                                             "backward"};
    Label old =
        label_printf("dilated_%sconvolution_%s", plan->spec->kind == KIND_DECONVOLUTION ? "de" : "",
                     directions[plan->direction]);
    const char *name = old.text + strlen("dilated_");
    if (plan->direction == FORWARD) {
        FORWARD_IN_BOTH(old.text, name, plan->prop, plan->algorithm, plan->src, plan->weights,
                        plan->bias, plan->dst, plan->strides, plan->dilations, plan->before,
                        plan->after);
    } else if (plan->direction == BACKWARD_DATA) {
        BACKWARD_IN_BOTH(old.text, name, plan->algorithm, plan->src, plan->weights, plan->dst,
                         plan->strides, plan->dilations, plan->before, plan->after);
    } else {
        BACKWARD_IN_BOTH(old.text, name, plan->algorithm, plan->src, plan->weights, plan->bias,
                         plan->dst, plan->strides, plan->dilations, plan->before, plan->after);
    }
}

static void plan_inner_product(Plan *plan) {
    if (plan->direction == FORWARD) {
        const char *name = "inner_product_forward";
        FORWARD_IN_BOTH(name, name, plan->prop, plan->src, plan->weights, plan->bias, plan->dst);
    } else if (plan->direction == BACKWARD_DATA) {
        const char *name = "inner_product_backward_data";
        BACKWARD_IN_BOTH(name, name, plan->src, plan->weights, plan->dst);
    } else {
        const char *name = "inner_product_backward_weights";
        BACKWARD_IN_BOTH(name, name, plan->src, plan->weights, plan->bias, plan->dst);
    }
}

static void plan_matmul(Plan *plan) {
    FORWARD_IN_BOTH("matmul", "matmul", plan->src, plan->weights, plan->bias, plan->dst);
}

static void plan_reorder(Plan *plan) {
    void *engine = plan->library->engine;
    DNNL(plan->library, "reorder_primitive_desc_create", &plan->made, plan->src, engine, plan->dst,
         engine, plan->attributes);
}

static void plan_eltwise(Plan *plan) {
    float alpha = real(plan->spec->alpha);
    float beta = real(plan->spec->beta);
    if (plan->direction == FORWARD) {
        IN_2("eltwise_forward", plan->prop, plan->algorithm, plan->src, alpha, beta);
        IN_3("eltwise_forward", plan->prop, plan->algorithm, plan->src, plan->dst, alpha, beta);
    } else {
        IN_2("eltwise_backward", plan->algorithm, plan->gradient, plan->src, alpha, beta);
        IN_3("eltwise_backward", plan->algorithm, plan->gradient, plan->gradient, plan->src, alpha,
             beta, plan->forward);
    }
}

static void plan_binary(Plan *plan) {
    FORWARD_IN_BOTH("binary", "binary", plan->algorithm, plan->src, plan->weights, plan->dst);
}

static void plan_softmax(Plan *plan) {
    const OpSpec *spec = plan->spec;
    int axis =
        spec->axis < MAX_RANK ? (int)spec->axis : (int)spec->tensors[TENSOR_SRC].dims.rank - 1;
    int algorithm =
        plan->library->major == 2 ? 0 : library_algorithm(plan->library, &spec->algorithm);
    bool is_log = string_is(spec->algorithm.text, "softmax_log");
    if (plan->direction == FORWARD) {
        IN_2(is_log ? "logsoftmax_forward" : "softmax_forward", plan->prop, plan->src, axis);
        IN_3("softmax_forward", plan->prop, algorithm, plan->src, plan->dst, axis);
    } else {
        IN_2(is_log ? "logsoftmax_backward" : "softmax_backward", plan->gradient, plan->dst, axis);
        IN_3("softmax_backward", algorithm, plan->gradient, plan->gradient, plan->dst, axis,
             plan->forward);
    }
}

static void plan_pooling(Plan *plan) {
    if (plan->direction == FORWARD) {
        FORWARD_IN_BOTH("pooling_v2_forward", "pooling_forward", plan->prop, plan->algorithm,
                        plan->src, plan->dst, plan->strides, plan->kernel, plan->dilations,
                        plan->before, plan->after);
    } else {
        BACKWARD_IN_BOTH("pooling_v2_backward", "pooling_backward", plan->algorithm, plan->src,
                         plan->dst, plan->strides, plan->kernel, plan->dilations, plan->before,
                         plan->after);
    }
}

// Version 3's bits are in the order of NORM_FLAG_LETTERS.
static unsigned norm_flags(const Plan *plan) {
    unsigned bits = plan->spec->norm_flags;
    if (plan->library->major == 3)
        return bits;
    if (bits >= 16)
        LIBRARY_FAIL(plan->library, "this kind of norm needs oneDNN 3");
    return (bits & 1) | (bits & 6) << 2 | (bits & 8) >> 1;
}

static void plan_batch_norm(Plan *plan) {
    unsigned flags = norm_flags(plan);
    if (plan->direction == FORWARD) {
        IN_2("batch_normalization_forward", plan->prop, plan->src, EPSILON, flags);
        IN_3("batch_normalization_forward", plan->prop, plan->src, plan->dst, EPSILON, flags);
    } else {
        IN_2("batch_normalization_backward", plan->prop, plan->gradient, plan->src, EPSILON, flags);
        IN_3("batch_normalization_backward", plan->prop, plan->gradient, plan->gradient, plan->src,
             EPSILON, flags, plan->forward);
    }
}

static void plan_layer_norm(Plan *plan) {
    unsigned flags = norm_flags(plan);
    if (plan->direction == FORWARD) {
        IN_2("layer_normalization_forward", plan->prop, plan->src, plan->statistics, EPSILON,
             flags);
        IN_3("layer_normalization_forward", plan->prop, plan->src, plan->dst, plan->statistics,
             EPSILON, flags);
    } else {
        IN_2("layer_normalization_backward", plan->prop, plan->gradient, plan->src,
             plan->statistics, EPSILON, flags);
        IN_3("layer_normalization_backward", plan->prop, plan->gradient, plan->gradient, plan->src,
             plan->statistics, EPSILON, flags, plan->forward);
    }
}

static void plan_group_norm(Plan *plan) {
    unsigned flags = norm_flags(plan);
    int64_t groups = (int64_t)fmin(INT32_MAX, fmax(1, plan->spec->groups));
    IN_2("group_normalization_forward", plan->prop); // which it lacks, and says so
    if (plan->direction == FORWARD) {
        IN_3("group_normalization_forward", plan->prop, plan->src, plan->dst, groups, EPSILON,
             flags);
    } else {
        IN_3("group_normalization_backward", plan->prop, plan->gradient, plan->gradient, plan->src,
             groups, EPSILON, flags, plan->forward);
    }
}

static void plan_lrn(Plan *plan) {
    int64_t size = (int64_t)fmin(INT32_MAX, plan->spec->alpha);
    float power = real(plan->spec->beta);
    IN_2("lrn_forward", plan->prop, plan->algorithm, plan->src, size, 1e-4F, power, 1.0F);
    IN_3("lrn_forward", plan->prop, plan->algorithm, plan->src, plan->dst, size, 1e-4F, power,
         1.0F);
}

static void plan_prelu(Plan *plan) {
    IN_2("prelu_forward", plan->prop, plan->src, plan->weights);
    IN_3("prelu_forward", plan->prop, plan->src, plan->weights, plan->dst);
}

static void plan_reduction(Plan *plan) {
    FORWARD_IN_BOTH("reduction", "reduction", plan->algorithm, plan->src, plan->dst,
                    real(plan->spec->alpha), real(plan->spec->beta));
}

static void plan_resampling(Plan *plan) {
    const char *name = "resampling_forward";
    FORWARD_IN_BOTH(name, name, plan->prop, plan->algorithm, (const float *)NULL, plan->src,
                    plan->dst);
}

static const struct {
    void (*plan)(Plan *plan);
    bool has_algorithm;
    bool has_backward;
    bool keeps_type_in_2; // version 2 has one tensor for the input and the result
} KINDS[KIND_PARTITION + 1] = {
    [KIND_CONVOLUTION] = {plan_convolution, true, true, false},
    [KIND_DECONVOLUTION] = {plan_convolution, true, true, false},
    [KIND_INNER_PRODUCT] = {plan_inner_product, false, true, false},
    [KIND_MATMUL] = {plan_matmul, false, false, false},
    [KIND_GEMM_API] = {plan_matmul, false, false, false},
    [KIND_REORDER] = {plan_reorder, false, false, false},
    [KIND_ELTWISE] = {plan_eltwise, true, true, true},
    [KIND_BINARY] = {plan_binary, true, false, false},
    [KIND_SOFTMAX] = {plan_softmax, false, true, true},
    [KIND_POOLING] = {plan_pooling, true, true, false},
    [KIND_BATCH_NORM] = {plan_batch_norm, false, true, true},
    [KIND_LAYER_NORM] = {plan_layer_norm, false, true, true},
    [KIND_GROUP_NORM] = {plan_group_norm, false, true, false},
    [KIND_LRN] = {plan_lrn, true, false, true},
    [KIND_PRELU] = {plan_prelu, false, false, true},
    [KIND_REDUCTION] = {plan_reduction, true, false, false},
    [KIND_RESAMPLING] = {plan_resampling, true, false, false},
};

static void *finish(Plan *plan, Direction direction, int prop, void *attributes) {
    Library *library = plan->library;
    plan->direction = direction;
    plan->prop = prop;
    plan->attributes = attributes;
    plan->made = NULL;
    KINDS[plan->spec->kind].plan(plan);
    if (library->major == 2 && !plan->made)
        DNNL(library, "primitive_desc_create", &plan->made, &plan->operation[0], attributes,
             library->engine, plan->forward);
    return library_own(library, plan->made, "primitive_desc_destroy");
}

static void *make_descriptor(Library *library, const OpSpec *spec, void *attributes) {
    const TensorSpec *tensors = spec->tensors;
    Dims window[5] = {{0}};
    for (size_t i = 0; i < MOST_WINDOW_AXES; i++) {
        const WindowAxis *axis = &spec->window[i];
        const double values[] = {axis->kernel, axis->stride, axis->dilation, axis->padding_before,
                                 axis->padding_after};
        for (size_t which = 0; which < COUNT_OF(window); which++)
            window[which].size[window[which].rank++] = values[which];
    }
    Integers sizes[] = {integers_of(&window[0]), integers_of(&window[1]), integers_of(&window[2]),
                        integers_of(&window[3]), integers_of(&window[4])};
    Plan plan = {library,       spec,         .kernel = sizes[0].size, sizes[1].size, sizes[2].size,
                 sizes[3].size, sizes[4].size};
    void **descriptors[TENSOR_COUNT] = {&plan.src, &plan.weights,  &plan.bias,
                                        &plan.dst, &plan.gradient, &plan.statistics};
    for (TensorRole role = 0; role < TENSOR_COUNT; role++)
        *descriptors[role] = library_describe(library, &tensors[role]);
    plan.gradient = plan.gradient ? plan.gradient : plan.dst;
    plan.algorithm =
        KINDS[spec->kind].has_algorithm ? library_algorithm(library, &spec->algorithm) : 0;
    if (spec->direction == FORWARD)
        return finish(&plan, FORWARD, spec->for_training ? FORWARD_TRAINING : FORWARD_INFERENCE,
                      attributes);
    plan.forward = finish(&plan, FORWARD, FORWARD_TRAINING, NULL);
    return finish(&plan, spec->direction,
                  spec->direction == BACKWARD ? BACKWARD_ALL : BACKWARD_ONLY_DATA, attributes);
}

void primitive_make(Library *library, const OpSpec *spec, Primitive *primitive) {
    // Inputs, results, statistics, scale and shift, working space, and then the gradients.
    static const int ids[] = {1,  2,  17,  33,  41,  49,  50,  51, 52,
                              64, 80, 129, 145, 161, 169, 255, 256};
    *primitive = (Primitive){0};
    if (!KINDS[spec->kind].plan ||
        (spec->direction != FORWARD && !KINDS[spec->kind].has_backward)) {
        LIBRARY_FAIL(library, "replay does not cover this kind of op");
        return;
    }
    if (library->major == 2 && KINDS[spec->kind].keeps_type_in_2 &&
        !string_is(spec->tensors[TENSOR_SRC].type.text, spec->tensors[TENSOR_DST].type.text))
        LIBRARY_FAIL(library, "a result of another type needs oneDNN 3");
    void *descriptor =
        make_descriptor(library, spec, primitive_attributes(library, spec, primitive));
    for (size_t i = 0; i < COUNT_OF(ids); i++) {
        const void *found = DNNL_VALUE(const void *, library, "primitive_desc_query_md", descriptor,
                                       QUERY_ARGUMENT, ids[i]);
        if (found && DNNL_VALUE(size_t, library, "memory_desc_get_size", found))
            primitive->arguments[primitive->argument_count++] = (Argument){ids[i], found};
    }
    bool needs_switch = library->major == 2 || library->minor < 2;
    if (needs_switch)
        DNNL(library, "set_verbose", 2);
    DNNL(library, "primitive_create", &primitive->handle, descriptor);
    library_own(library, primitive->handle, "primitive_destroy");
    int (*set_verbose)(int) = dlsym(library->handle, "dnnl_set_verbose");
    if (needs_switch)
        set_verbose(0);
}
