#include "report/export/benchdnn_case.h"

#include <ctype.h>
#include <math.h>

// A case is written from its op's spec. Kinds with more tensors than that has, such as a concat or
// an RNN, take those from the op.
typedef struct {
    const Op *op;
    const OpSpec *spec;
    Text *line;
} Case;

#define ADD(...) text_printf(c->line, __VA_ARGS__)

// oneDNN 0.x names no types for most kinds; its int8 kernels are ruled out before this is asked.
static const char *type_of(const Tensor *tensor) {
    return *tensor->type ? tensor->type : "f32";
}

static const char *tag_of(const Tensor *tensor) {
    return tensor_is_free(tensor) ? "any" : tensor->tag;
}

static const char *role_type(const Case *c, TensorRole role) {
    return *c->spec->tensors[role].type.text ? c->spec->tensors[role].type.text : "f32";
}

static const char *role_tag(const Case *c, TensorRole role) {
    return c->spec->tensors[role].library_chose ? "any" : c->spec->tensors[role].tag.text;
}

static void add_number(const Case *c, const char *option, double value) {
    if (!isnan(value))
        ADD(" --%s=%g", option, value);
}

static void add_name(const Case *c, const char *option, const Name *name) {
    if (*name->text)
        ADD(" --%s=%s", option, name->text);
}

static void add_upper(const Case *c, const char *option, Slice value) {
    ADD(" --%s=", option);
    for (size_t i = 0; i < value.length; i++)
        ADD("%c", toupper((unsigned char)value.data[i]));
}

static void add_short_alg(const Case *c) {
    Slice alg = slice_of(c->op->alg);
    slice_skip(&alg, "convolution_");
    if (alg.length)
        ADD(" --alg=%.*s", SLICE_ARGS(alg));
}

static void add_product_types(const Case *c) {
    ADD(" --dt=%s:%s:%s", role_type(c, TENSOR_SRC), role_type(c, TENSOR_WEIGHTS),
        role_type(c, TENSOR_DST));
    const Tensor *bias = op_tensor(c->op, "bia");
    if (bias)
        ADD(" --bia-dt=%s", type_of(bias));
}

static void add_data(const Case *c) {
    ADD(" --dt=%s --tag=%s", role_type(c, TENSOR_SRC), c->spec->tensors[TENSOR_SRC].tag.text);
}

static void add_two_types(const Case *c) {
    ADD(" --sdt=%s --ddt=%s", role_type(c, TENSOR_SRC), role_type(c, TENSOR_DST));
}

static void add_source_and_result(const Case *c) {
    add_two_types(c);
    ADD(" --stag=%s --dtag=%s", role_tag(c, TENSOR_SRC), role_tag(c, TENSOR_DST));
}

static const Dims *strides_of(const Case *c, TensorRole role) {
    static const Dims none;
    return c->spec->tensors[role].library_chose ? &none : &c->spec->tensors[role].strides;
}

// A plain tensor with strides goes by them instead of its tag.
static void add_tags_or_strides(const Case *c) {
    static const TensorRole roles[] = {TENSOR_SRC, TENSOR_WEIGHTS, TENSOR_DST};
    AutoText strides = {0};
    for (size_t i = 0; i < COUNT_OF(roles); i++) {
        if (!*c->spec->tensors[roles[i]].type.text)
            continue;
        if (!strides_of(c, roles[i])->rank)
            ADD(" --%ctag=%s", "swd"[i], role_tag(c, roles[i]));
        text_add(&strides, i ? ":" : "");
        benchdnn_dims(&strides, "", strides_of(c, roles[i]));
    }
    ADD(" --strides=%s", text_string(&strides));
}

static void write_convolution(const Case *c) {
    add_short_alg(c);
    add_product_types(c);
    ADD(" --stag=%s --wtag=%s --dtag=%s", role_tag(c, TENSOR_SRC), role_tag(c, TENSOR_WEIGHTS),
        role_tag(c, TENSOR_DST));
}

static void write_matmul(const Case *c) {
    ADD(" --runtime_dims_masks=%s", c->spec->runtime_dims.text);
    if (c->spec->bias_mask != NO_MASK)
        ADD(" --bia_mask=%d", c->spec->bias_mask);
    add_product_types(c);
    add_tags_or_strides(c);
}

static void write_brgemm(const Case *c) {
    add_number(c, "bs", c->spec->blocks);
    add_number(c, "beta", c->spec->beta);
    add_product_types(c);
    if (!strides_of(c, TENSOR_WEIGHTS)->rank)
        ADD(" --wtag=%s", role_tag(c, TENSOR_WEIGHTS));
    ADD(" --strides=:");
    benchdnn_dims(c->line, "", strides_of(c, TENSOR_WEIGHTS));
    for (int i = 0; i < 2; i++) {
        const Dims *strides = strides_of(c, i ? TENSOR_DST : TENSOR_SRC);
        ADD("%s%s", i ? "::" : ": --ld=", strides->rank ? FORMATTED("%.0f", strides->size[0]) : "");
    }
}

static void add_compensation(const Case *c, TensorRole role, const char *option) {
    const TensorSpec *tensor = &c->spec->tensors[role];
    if (tensor->signed_compensation != NO_MASK)
        ADD("%ss8s8_comp:%d", option, tensor->signed_compensation);
    if (tensor->zero_point_compensation != NO_MASK)
        ADD("%szp_comp:%d", tensor->signed_compensation == NO_MASK ? option : "+",
            tensor->zero_point_compensation);
}

static void write_reorder(const Case *c) {
    add_name(c, "runtime-dim-mask", &c->spec->runtime_dims);
    add_two_types(c);
    add_tags_or_strides(c);
    add_compensation(c, TENSOR_SRC, " --iflag=");
    add_compensation(c, TENSOR_DST, " --oflag=");
}

static void write_pooling(const Case *c) {
    add_name(c, "alg", &c->spec->algorithm);
    ADD(" --dt=%s:%s --tag=%s", role_type(c, TENSOR_SRC), role_type(c, TENSOR_DST),
        c->spec->tensors[TENSOR_SRC].tag.text);
}

static void write_resampling(const Case *c) {
    add_short_alg(c);
    add_two_types(c);
    ADD(" --tag=%s", c->spec->tensors[TENSOR_SRC].tag.text);
}

static void write_eltwise(const Case *c) {
    ADD(" --alg=%s", c->spec->algorithm.text);
    add_number(c, "alpha", c->spec->alpha);
    add_number(c, "beta", c->spec->beta);
    add_data(c);
}

static void write_lrn(const Case *c) {
    ADD(" --alg=%s", strstr(c->spec->algorithm.text, "within") ? "WITHIN" : "ACROSS");
    add_data(c);
}

static void write_softmax(const Case *c) {
    ADD(" --alg=%s", c->spec->algorithm.text);
    add_number(c, "axis", c->spec->axis);
    add_source_and_result(c);
}

static void write_reduction(const Case *c) {
    add_short_alg(c);
    add_number(c, "p", c->spec->alpha);
    add_number(c, "eps", c->spec->beta);
    add_source_and_result(c);
}

static void write_shuffle(const Case *c) {
    const Tensor *format = op_tensor(c->op, "mt");
    add_number(c, "axis", c->spec->axis);
    add_number(c, "group", c->spec->groups);
    ADD(" --dt=%s --tag=%s", role_type(c, TENSOR_SRC),
        format ? format->tag : c->spec->tensors[TENSOR_SRC].tag.text);
}

static void write_norm(const Case *c) {
    ADD(" --flags=");
    for (unsigned bit = 0; NORM_FLAG_LETTERS[bit]; bit++)
        ADD("%.*s", (int)(c->spec->norm_flags >> bit & 1), &NORM_FLAG_LETTERS[bit]);
    if (c->spec->kind == KIND_BATCH_NORM) {
        add_data(c);
        return;
    }
    ADD(" --dt=%s:%s", role_type(c, TENSOR_SRC), role_type(c, TENSOR_DST));
    if (*c->spec->scale_type.text)
        ADD(" --ss_dt=%s", c->spec->scale_type.text);
    ADD(" --tag=%s:%s", role_tag(c, TENSOR_SRC), role_tag(c, TENSOR_DST));
    const Tensor *statistics = op_tensor(c->op, "stats");
    if (statistics)
        ADD(" --stat_tag=%s", tag_of(statistics));
}

static void add_inputs(const Case *c, const char *option, const char *(*property)(const Tensor *),
                       size_t most) {
    const Tensors *tensors = c->op->tensors;
    for (size_t i = 0, written = 0; i < tensors->count && written < most; i++) {
        if (string_is(tensors->all[i].name, "src"))
            ADD("%s%s", written++ ? ":" : option, property(&tensors->all[i]));
    }
}

static void write_many_inputs(const Case *c) {
    size_t most = c->spec->kind == KIND_BINARY ? 2 : SIZE_MAX;
    add_short_alg(c);
    add_number(c, "axis", c->spec->axis);
    add_inputs(c, " --sdt=", type_of, c->spec->kind == KIND_CONCAT ? 1 : most);
    ADD(" --ddt=%s", role_type(c, TENSOR_DST));
    add_inputs(c, " --stag=", tag_of, most);
    ADD(" --dtag=%s", role_tag(c, TENSOR_DST));
}

static void write_prelu(const Case *c) {
    ADD(" --sdt=%s:%s --stag=%s:%s", role_type(c, TENSOR_SRC), role_type(c, TENSOR_WEIGHTS),
        role_tag(c, TENSOR_SRC), role_tag(c, TENSOR_WEIGHTS));
}

// One type when the states agree, else all of theirs run together.
static void add_rnn_types(const Op *op, Text *line) {
    static const char *const states[] = {"src_iter", "src_iter_c", "src_layer", "dst_iter",
                                         "dst_layer"};
    const char *common = op->tensors->src->type;
    bool agree = slice_is_one_of(slice_of(common), "f32 f16 bf16");
    AutoText all = {0};
    for (size_t i = 0; i < COUNT_OF(states); i++) {
        const Tensor *state = op_tensor(op, states[i]);
        if (!state || !state->bits)
            continue;
        agree = agree && state->type == common;
        text_add(&all, i == 1 && string_is(state->type, "f16") ? "" : state->type);
    }
    const char *bias = string_is(common, "bf16") && op->tensors->bias->type != common
                           ? op->tensors->bias->type
                           : "";
    text_printf(line, " --cfg=%s%s", agree ? common : text_string(&all), agree ? bias : "");
}

static void write_rnn(const Case *c) {
    const Op *op = c->op;
    Text *line = c->line;
    static const char *const layers[] = {"src_layer", "wei_layer", "dst_layer"};
    const RnnSpec *rnn = &c->spec->rnn;
    add_upper(c, "alg", slice_of(op->alg));
    ADD(" --direction=%s", rnn->direction.text);
    if (*rnn->activation.text)
        add_upper(c, "activation", slice_of(rnn->activation.text));
    if (rnn->has_flags)
        ADD(" --flags=%s", rnn->flags.text);
    add_rnn_types(op, line);
    for (size_t i = 0; i < COUNT_OF(layers); i++) {
        const Tensor *tensor = op_tensor(
            op, FORMATTED("%s%s", op_tensor(op, "diff_src_layer") ? "diff_" : "", layers[i]));
        text_printf(line, "%s%s", i ? ":" : " --tag=", tensor ? tag_of(tensor) : "any");
    }
    const Tensor *peephole = op_tensor(op, "wei_peephole");
    const Tensor *projection = op_tensor(op, "wei_proj");
    const Tensor *state = op_tensor(op, "src_iter");
    text_printf(line, "%s%s --trivial-strides=%s",
                peephole && peephole->bits ? " --with-peephole=true" : "",
                projection && projection->bits ? " --with-projection=true" : "",
                *op->tensors->src->strides || (state && *state->strides) ? "false" : "true");
}

static void write_sdpa(const Case *c) {
    const Op *op = c->op;
    Text *line = c->line;
    const Tensor *value = op_tensor(op, "val");
    const Tensor *mask = op_tensor(op, "msk");
    const Tensor *tensors[] = {op->tensors->src, op->tensors->weights,
                               value ? value : op->tensors->src, op->tensors->dst};
    static const Name masks[] = {[MASK_BUFFER] = {"buffer"},
                                 [MASK_CAUSAL] = {"causal_top_left"},
                                 [MASK_CAUSAL_FROM_END] = {"causal_bottom_right"}};
    add_name(c, "mask", &masks[c->spec->attention.mask]);
    if (c->spec->attention.divides_by_scale)
        ADD(" --scale=div");
    bool one_type = true;
    for (size_t i = 1; i < COUNT_OF(tensors); i++)
        one_type = one_type && tensors[i]->type == tensors[0]->type;
    for (size_t i = 0; i < (one_type ? 1 : COUNT_OF(tensors)); i++)
        text_printf(line, "%s%s", i ? ":" : " --dt=", tensors[i]->type);
    if (mask)
        text_printf(line, " --mdt=%s", mask->type);
    for (size_t i = 0; i < COUNT_OF(tensors); i++)
        text_printf(line, " --%ctag=%s", "qkvd"[i], tag_of(tensors[i]));
}

static const struct {
    const char *name;
    void (*write)(const Case *c);
} DRIVERS[KIND_PARTITION + 1] = {
    [KIND_CONVOLUTION] = {"conv", write_convolution},
    [KIND_DECONVOLUTION] = {"deconv", write_convolution},
    [KIND_INNER_PRODUCT] = {"ip", write_convolution},
    [KIND_MATMUL] = {"matmul", write_matmul},
    [KIND_GEMM_API] = {"matmul", write_matmul},
    [KIND_BRGEMM] = {"brgemm", write_brgemm},
    [KIND_SDPA] = {"sdpa", write_sdpa},
    [KIND_RNN] = {"rnn", write_rnn},
    [KIND_POOLING] = {"pool", write_pooling},
    [KIND_BATCH_NORM] = {"bnorm", write_norm},
    [KIND_LAYER_NORM] = {"lnorm", write_norm},
    [KIND_GROUP_NORM] = {"gnorm", write_norm},
    [KIND_LRN] = {"lrn", write_lrn},
    [KIND_SOFTMAX] = {"softmax", write_softmax},
    [KIND_ELTWISE] = {"eltwise", write_eltwise},
    [KIND_BINARY] = {"binary", write_many_inputs},
    [KIND_PRELU] = {"prelu", write_prelu},
    [KIND_REDUCTION] = {"reduction", write_reduction},
    [KIND_RESAMPLING] = {"resampling", write_resampling},
    [KIND_CONCAT] = {"concat", write_many_inputs},
    [KIND_SUM] = {"sum", write_many_inputs},
    [KIND_REORDER] = {"reorder", write_reorder},
    [KIND_SHUFFLE] = {"shuffle", write_shuffle},
    [KIND_ZERO_PAD] = {"zeropad", add_data},
};

static void add_windows(const Case *c) {
    const OpSpec *spec = c->spec;
    const Dims *src = &spec->tensors[TENSOR_SRC].dims;
    const Dims *dst = &spec->tensors[TENSOR_DST].dims;
    ADD(" %smb%.0f", spec->groups > 0 ? FORMATTED("g%.0f", spec->groups) : "", src->size[0]);
    if (c->op->op_class == CLASS_CONVOLUTION)
        ADD("_ic%.0foc%.0f", src->size[1], dst->size[1]);
    else
        ADD("ic%.0f", src->size[1]);
    for (size_t i = 2; i < src->rank && src->rank <= 2 + MOST_WINDOW_AXES; i++) {
        char name = "dhw"[3 + i - src->rank];
        const WindowAxis *axis = &spec->window[i - 2];
        ADD("_i%c%.0fo%c%.0f", name, src->size[i], name, dst->size[i]);
        if (spec->kind != KIND_RESAMPLING)
            ADD("k%c%.0fs%c%.0fd%c%.0fp%c%.0f", name, axis->kernel, name, axis->stride, name,
                axis->dilation, name, axis->padding_before);
    }
}

// The other kinds' sizes are in benchdnn's syntax in every version.
static void add_problem(const Case *c) {
    OpKind kind = c->spec->kind;
    bool has_two = kind == KIND_BINARY || kind == KIND_MATMUL;
    if (c->op->op_class == CLASS_CONVOLUTION || kind == KIND_POOLING || kind == KIND_RESAMPLING) {
        add_windows(c);
    } else if (has_two || kind == KIND_ELTWISE || kind == KIND_SOFTMAX) {
        benchdnn_dims(c->line, " ", &c->spec->tensors[TENSOR_SRC].dims);
        benchdnn_dims(c->line, ":", has_two ? &c->spec->tensors[TENSOR_WEIGHTS].dims : &(Dims){0});
    } else {
        ADD(" %.*s", SLICE_ARGS(slice_word_at(c->op->shape, 0)));
    }
}

static const char *find_obstacle(const Op *op) {
    const Tensors *tensors = op->tensors;
    if (op->op_kind == KIND_PARTITION)
        return "a graph partition. Its primitives are listed on their own";
    if (!DRIVERS[op->op_kind].name)
        return "benchdnn has no driver for it";
    if (!op->problem.known ||
        ((op->op_kind == KIND_CONCAT || op->op_kind == KIND_PRELU) && !strchr(op->shape, ':')) ||
        (op->op_kind == KIND_SUM && field_value(op->aux, "num").length) ||
        (op->op_kind == KIND_RNN && !strstr(op->shape, "dhc")))
        return "the log does not give all its sizes";
    if (!tensors->count || tensors->src->type[0] == 'c' || string_is(tensors->src->type, "s16") ||
        (!*tensors->src->type &&
         (strstr(op->impl, "int8") || strstr(op->impl, "s8") || strstr(op->impl, "bf16"))))
        return "its data types are unknown, or are none of oneDNN's";
    if (strchr(op->shape, '+'))
        return "its groups have different sizes";
    if (strstr(tensors->layouts, "sparse"))
        return "the log does not say how sparse it is";
    return NULL;
}

const char *benchdnn_case(const Op *op, Text *line) {
    const char *obstacle = find_obstacle(op);
    if (obstacle)
        return obstacle;
    OpSpec spec;
    spec_read(&spec, op);
    if (spec.attributes.is_incomplete)
        return "it has more attributes than oneDNN allows";
    int direction = slice_word_index(
        slice_of(op->prop),
        "forward_training forward_inference backward_data backward_weights backward");
    // A transfer between engines is a reorder on the GPU's.
    bool crosses = slice_is_one_of(slice_of(op->engine), "cpu2gpu gpu2cpu");
    text_printf(line, "--%s --reset --allow-enum-tags-only=0 --engine=%s",
                DRIVERS[op->op_kind].name, crosses ? "gpu" : op->engine);
    if (crosses)
        text_printf(line, " --cross-engine=%s", op->engine);
    if (direction >= 0)
        text_printf(line, " --%s=%.*s", op->op_kind == KIND_RNN ? "prop" : "dir",
                    SLICE_ARGS(slice_word_at("FWD_D FWD_I BWD_D BWD_W BWD_DW", (size_t)direction)));
    Case written = {op, &spec, line};
    DRIVERS[op->op_kind].write(&written);
    benchdnn_attrs(&spec.attributes, line);
    add_problem(&written);
    return NULL;
}
