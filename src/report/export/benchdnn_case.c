#include "report/export/benchdnn_case.h"

#include <ctype.h>

#include "parse/sizes.h"

// oneDNN 0.x names no types for most kinds; its int8 kernels are ruled out before this is asked.
static const char *type_of(const Tensor *tensor) {
    return *tensor->type ? tensor->type : "f32";
}

static const char *tag_of(const Tensor *tensor) {
    bool packed =
        tensor->flags[0] && !string_is(tensor->flags, "f0") && string_is(tensor->name, "wei");
    return strchr(tensor->properties, 'a') || packed ||
                   slice_is_one_of(slice_of(tensor->tag), "packed opaque wino rnn_packed *")
               ? "any"
               : tensor->tag;
}

static const Tensor *result_of(const Op *op) {
    const Tensor *fused = op_tensor(op, "src_fused");
    return fused ? fused : op->tensors->dst;
}

// Each of the blank-separated fields that the op has becomes an option of the same name.
static void add_aux(const Op *op, Text *line, const char *keys) {
    for (Slice rest = slice_of(keys); rest.length;) {
        Slice key = slice_take(&rest, ' ');
        Slice value = field_value(op->aux, FORMATTED("%.*s", SLICE_ARGS(key)));
        if (value.length)
            text_printf(line, " --%.*s=%.*s", SLICE_ARGS(key), SLICE_ARGS(value));
    }
}

static void add_upper(Text *line, const char *option, Slice value) {
    text_printf(line, " --%s=", option);
    for (size_t i = 0; i < value.length; i++)
        text_printf(line, "%c", toupper((unsigned char)value.data[i]));
}

static void add_short_alg(const Op *op, Text *line) {
    Slice alg = slice_of(op->alg);
    slice_skip(&alg, "convolution_");
    if (alg.length)
        text_printf(line, " --alg=%.*s", SLICE_ARGS(alg));
}

static void add_product_types(const Op *op, Text *line) {
    const Tensor *bias = op_tensor(op, "bia");
    text_printf(line, " --dt=%s:%s:%s", type_of(op->tensors->src), type_of(op->tensors->weights),
                type_of(result_of(op)));
    if (bias)
        text_printf(line, " --bia-dt=%s", type_of(bias));
}

static void add_data(const Op *op, Text *line) {
    text_printf(line, " --dt=%s --tag=%s", type_of(op->tensors->src), op->tensors->src->tag);
}

static void add_two_types(const Op *op, Text *line) {
    text_printf(line, " --sdt=%s --ddt=%s", type_of(op->tensors->src), type_of(op->tensors->dst));
}

static void add_source_and_result(const Op *op, Text *line) {
    add_two_types(op, line);
    text_printf(line, " --stag=%s --dtag=%s", tag_of(op->tensors->src), tag_of(op->tensors->dst));
}

// gemm_api gives a leading dimension where a primitive gives strides.
static Label strides_of(const Op *op, const Tensor *tensor) {
    Slice leading = op->op_kind != KIND_GEMM_API || tensor == op->tensors->dst
                        ? slice_of("")
                        : field_value(op->attrs, tensor == op->tensors->src ? "lda" : "ldb");
    if (leading.length)
        return label_printf(string_is(tensor->tag, "ab") ? "%.*sx1" : "1x%.*s",
                            SLICE_ARGS(leading));
    return label_printf("%s",
                        string_is(tag_of(tensor), "any") || strpbrk(tensor->tag, "ABCDEFGHIJKL")
                            ? ""
                            : tensor->strides);
}

// A plain tensor with strides goes by them instead of its tag.
static void add_tags_or_strides(const Op *op, Text *line) {
    const Tensor *tensors[] = {op->tensors->src, op->tensors->weights, op->tensors->dst};
    AutoText strides = {0};
    for (size_t i = 0; i < COUNT_OF(tensors); i++) {
        if (!*tensors[i]->name)
            continue;
        Label own = strides_of(op, tensors[i]);
        if (!own.text[0])
            text_printf(line, " --%ctag=%s", "swd"[i], tag_of(tensors[i]));
        text_printf(&strides, "%s%s", i ? ":" : "", own.text);
    }
    text_printf(line, " --strides=%s", text_string(&strides));
}

static void write_convolution(const Op *op, Text *line) {
    add_product_types(op, line);
    text_printf(line, " --stag=%s --wtag=%s --dtag=%s", tag_of(op->tensors->src),
                tag_of(op->tensors->weights), tag_of(result_of(op)));
}

static void write_matmul(const Op *op, Text *line) {
    const char *mask = strstr(op->tensors->bias->flags, "_mask");
    text_printf(line, " --runtime_dims_masks=%.*s",
                SLICE_ARGS(field_value(op->aux, "runtime_dims_masks")));
    if (mask)
        text_printf(line, " --bia_mask=%s", mask + strlen("_mask"));
    add_product_types(op, line);
    add_tags_or_strides(op, line);
}

static void write_brgemm(const Op *op, Text *line) {
    const Tensors *tensors = op->tensors;
    Label weights = strides_of(op, tensors->weights);
    add_product_types(op, line);
    if (!weights.text[0])
        text_printf(line, " --wtag=%s", tag_of(tensors->weights));
    text_printf(line, " --strides=:%s: --ld=%.*s::%.*s", weights.text,
                (int)strcspn(tensors->src->strides, "x"), tensors->src->strides,
                (int)strcspn(tensors->dst->strides, "x"), tensors->dst->strides);
}

static void add_compensation(const Tensor *tensor, const char *option, Text *line) {
    static const char *const parts[][2] = {{":s8m", "s8s8_comp"}, {":zpm", "zp_comp"}};
    for (size_t i = 0, written = 0; i < COUNT_OF(parts); i++) {
        const char *found = strstr(tensor->flags, parts[i][0]);
        if (found)
            text_printf(line, "%s%s:%.0f", written++ ? "+" : option, parts[i][1],
                        leading_number(slice_of(found + strlen(parts[i][0])), 0));
    }
}

static void write_reorder(const Op *op, Text *line) {
    add_two_types(op, line);
    add_tags_or_strides(op, line);
    add_compensation(op->tensors->src, " --iflag=", line);
    add_compensation(op->tensors->dst, " --oflag=", line);
}

static void write_pooling(const Op *op, Text *line) {
    text_printf(line, " --dt=%s:%s --tag=%s", type_of(op->tensors->src), type_of(op->tensors->dst),
                op->tensors->src->tag);
}

static void write_resampling(const Op *op, Text *line) {
    add_two_types(op, line);
    text_printf(line, " --tag=%s", op->tensors->src->tag);
}

static void add_eltwise_alg(const Op *op, Text *line) {
    // 1.0 wrote "alg:eltwise_relu:ALPHA:BETA".
    Slice rest = field_value(op->aux, "alg");
    Slice alg = slice_take(&rest, ':');
    Slice alpha = slice_take(&rest, ':');
    text_printf(line, " --alg=%.*s", SLICE_ARGS(alg));
    if (alpha.length)
        text_printf(line, " --alpha=%.*s --beta=%.*s", SLICE_ARGS(alpha), SLICE_ARGS(rest));
}

static void add_lrn_alg(const Op *op, Text *line) {
    text_add(line, strstr(op->alg, "within") ? " --alg=WITHIN" : " --alg=ACROSS");
}

static void write_shuffle(const Op *op, Text *line) {
    const Tensor *format = op_tensor(op, "mt");
    Slice size = field_value(op->aux, "group_size");
    if (size.length)
        text_printf(line, " --group=%.*s", SLICE_ARGS(size));
    text_printf(line, " --dt=%s --tag=%s", type_of(op->tensors->src),
                format ? format->tag : op->tensors->src->tag);
}

// Flags were a number up to 1.1, and 'S' stood for scale and shift up to 2.7.
static void add_norm_flags(const Op *op, Text *line) {
    Slice flags = field_value(op->aux, "flags");
    unsigned bits =
        flags.length == 1 && is_digit(flags.data[0]) ? (unsigned)(flags.data[0] - '0') : 0;
    text_printf(line, " --flags=%s%s%s", bits & 1 ? "G" : "", bits & 2 ? "CH" : "",
                bits & 4 ? "R" : "");
    for (size_t i = 0; i < flags.length && !is_digit(flags.data[i]); i++)
        text_append(line, flags.data[i] == 'S' ? slice_of("CH") : (Slice){flags.data + i, 1});
}

static void write_norm(const Op *op, Text *line) {
    const Tensors *tensors = op->tensors;
    const Tensor *scale = NULL;
    for (size_t i = 0; i < tensors->count && !scale; i++) {
        if (strstr(tensors->all[i].name, "scale") || strstr(tensors->all[i].name, "shift"))
            scale = &tensors->all[i];
    }
    const Tensor *statistics = op_tensor(op, "stats");
    text_printf(line, " --dt=%s:%s", type_of(tensors->src), type_of(tensors->dst));
    if (scale)
        text_printf(line, " --ss_dt=%s", scale->type);
    text_printf(line, " --tag=%s:%s", tag_of(tensors->src), tag_of(tensors->dst));
    if (statistics)
        text_printf(line, " --stat_tag=%s", tag_of(statistics));
}

static void add_softmax_alg(const Op *op, Text *line) {
    Slice alg = field_value(op->aux, "alg");
    if (!slice_starts(alg, "softmax_"))
        alg = slice_of(string_is(op->kind, "logsoftmax") ? "softmax_log" : "softmax_accurate");
    text_printf(line, " --alg=%.*s", SLICE_ARGS(alg));
}

static void add_inputs(const Op *op, Text *line, const char *option,
                       const char *(*property)(const Tensor *), size_t most) {
    for (size_t i = 0, written = 0; i < op->tensors->count && written < most; i++) {
        if (string_is(op->tensors->all[i].name, "src"))
            text_printf(line, "%s%s", written++ ? ":" : option, property(&op->tensors->all[i]));
    }
}

static void write_many_inputs(const Op *op, Text *line) {
    size_t most = op->op_kind == KIND_BINARY ? 2 : SIZE_MAX;
    add_inputs(op, line, " --sdt=", type_of, op->op_kind == KIND_CONCAT ? 1 : most);
    text_printf(line, " --ddt=%s", type_of(op->tensors->dst));
    add_inputs(op, line, " --stag=", tag_of, most);
    text_printf(line, " --dtag=%s", tag_of(op->tensors->dst));
}

static void write_prelu(const Op *op, Text *line) {
    const Tensors *tensors = op->tensors;
    text_printf(line, " --sdt=%s:%s --stag=%s:%s", type_of(tensors->src), type_of(tensors->weights),
                tag_of(tensors->src), tag_of(tensors->weights));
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

static void write_rnn(const Op *op, Text *line) {
    static const char *const layers[] = {"src_layer", "wei_layer", "dst_layer"};
    Slice direction = field_value(op->aux, "direction");
    Slice activation = field_value(op->aux, "activation");
    slice_take(&direction, '_');
    add_upper(line, "alg", slice_of(op->alg));
    text_printf(line, " --direction=%.*s", SLICE_ARGS(direction));
    if (slice_skip(&activation, "eltwise_"))
        add_upper(line, "activation", activation);
    if (strstr(op->aux, "flags:"))
        text_printf(line, " --flags=%.*s", SLICE_ARGS(field_value(op->aux, "flags")));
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

static void write_sdpa(const Op *op, Text *line) {
    const Tensor *value = op_tensor(op, "val");
    const Tensor *mask = op_tensor(op, "msk");
    const Tensor *tensors[] = {op->tensors->src, op->tensors->weights,
                               value ? value : op->tensors->src, op->tensors->dst};
    Slice masking = field_value(op->aux, "msk");
    if (slice_starts(masking, "causal"))
        text_add(line, slice_find(masking, "bottom") ? " --mask=causal_bottom_right"
                                                     : " --mask=causal_top_left");
    else if (masking.length || mask)
        text_add(line, " --mask=buffer");
    if (slice_starts(field_value(op->aux, "scl"), "div"))
        text_add(line, " --scale=div");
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

// A case's options are those of the three parts, in this order.
typedef struct {
    const char *name;
    void (*add_algorithm)(const Op *op, Text *line); // or NULL
    const char *aux_keys;
    void (*write)(const Op *op, Text *line);
} Driver;

static const Driver DRIVERS[KIND_PARTITION + 1] = {
    [KIND_CONVOLUTION] = {"conv", add_short_alg, "", write_convolution},
    [KIND_DECONVOLUTION] = {"deconv", add_short_alg, "", write_convolution},
    [KIND_INNER_PRODUCT] = {"ip", add_short_alg, "", write_convolution},
    [KIND_MATMUL] = {"matmul", NULL, "", write_matmul},
    [KIND_GEMM_API] = {"matmul", NULL, "", write_matmul},
    [KIND_BRGEMM] = {"brgemm", NULL, "bs beta", write_brgemm},
    [KIND_SDPA] = {"sdpa", NULL, "", write_sdpa},
    [KIND_RNN] = {"rnn", NULL, "", write_rnn},
    [KIND_POOLING] = {"pool", NULL, "alg", write_pooling},
    [KIND_BATCH_NORM] = {"bnorm", add_norm_flags, "", add_data},
    [KIND_LAYER_NORM] = {"lnorm", add_norm_flags, "", write_norm},
    [KIND_GROUP_NORM] = {"gnorm", add_norm_flags, "", write_norm},
    [KIND_LRN] = {"lrn", add_lrn_alg, "", add_data},
    [KIND_SOFTMAX] = {"softmax", add_softmax_alg, "axis", add_source_and_result},
    [KIND_ELTWISE] = {"eltwise", add_eltwise_alg, "alpha beta", add_data},
    [KIND_BINARY] = {"binary", add_short_alg, "axis", write_many_inputs},
    [KIND_PRELU] = {"prelu", NULL, "", write_prelu},
    [KIND_REDUCTION] = {"reduction", add_short_alg, "p eps", add_source_and_result},
    [KIND_RESAMPLING] = {"resampling", add_short_alg, "", write_resampling},
    [KIND_CONCAT] = {"concat", add_short_alg, "axis", write_many_inputs},
    [KIND_SUM] = {"sum", add_short_alg, "axis", write_many_inputs},
    [KIND_REORDER] = {"reorder", NULL, "runtime-dim-mask", write_reorder},
    [KIND_SHUFFLE] = {"shuffle", NULL, "axis group", write_shuffle},
    [KIND_ZERO_PAD] = {"zeropad", NULL, "", add_data},
};

static void add_old_resampling_problem(Slice text, Text *line) {
    Dims src;
    Dims dst;
    if (!dims_parse(&src, slice_take(&text, ' ')) || !dims_parse(&dst, text) || src.rank < 3 ||
        src.rank > 5 || dst.rank != src.rank)
        return;
    text_printf(line, "mb%.0fic%.0f", src.size[0], src.size[1]);
    for (size_t i = 2; i < src.rank; i++) {
        char axis = "dhw"[3 + i - src.rank];
        text_printf(line, "_i%c%.0fo%c%.0f", axis, src.size[i], axis, dst.size[i]);
    }
}

// Older versions wrote some problems in forms that benchdnn no longer reads.
static void add_problem(const Op *op, Text *line) {
    const Problem *problem = &op->problem;
    Slice text = slice_of(op->shape);
    Keyed keyed;
    text_add(line, " ");
    if (op->op_kind == KIND_MATMUL && is_letter(*op->shape)) {
        Label batch = problem->rank > 2 ? label_printf("%.0fx", problem->batch) : (Label){""};
        text_printf(line, "%s%.0fx%.0f:%s%.0fx%.0f", batch.text, problem->m, problem->k, batch.text,
                    problem->k, problem->n);
    } else if ((op->op_kind == KIND_ELTWISE || op->op_kind == KIND_SOFTMAX) &&
               keyed_parse(&keyed, text)) {
        for (size_t i = 0; i < keyed.count; i++)
            text_printf(line, "%s%.0f", i ? "x" : "", keyed.items[i].value);
    } else if (op->op_kind == KIND_RESAMPLING && is_digit(*op->shape)) {
        add_old_resampling_problem(text, line);
    } else {
        text = slice_take(&text, ' ');
        if (op->op_kind == KIND_BINARY || op->op_kind == KIND_MATMUL) {
            Slice rest = text;
            slice_take(&rest, ':');
            text = slice_between(text.data, slice_end(slice_take(&rest, ':')));
        }
        // A single group goes with weights that have no dimension for it.
        const char *group = op->op_class == CLASS_CONVOLUTION &&
                                    !strchr("gG", *op->tensors->weights->tag) &&
                                    op->tensors->weights->tagged_as_weights
                                ? slice_find(text, "g1ic")
                                : NULL;
        text_append(line, group ? slice_between(text.data, group) : text);
        if (group)
            text_append(line, slice_between(group + strlen("g1"), slice_end(text)));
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
    const Driver *driver = &DRIVERS[op->op_kind];
    int direction = slice_word_index(
        slice_of(op->prop),
        "forward_training forward_inference backward_data backward_weights backward");
    // A transfer between engines is a reorder on the GPU's.
    bool crosses = slice_is_one_of(slice_of(op->engine), "cpu2gpu gpu2cpu");
    text_printf(line, "--%s --reset --allow-enum-tags-only=0 --engine=%s", driver->name,
                crosses ? "gpu" : op->engine);
    if (crosses)
        text_printf(line, " --cross-engine=%s", op->engine);
    if (direction >= 0)
        text_printf(line, " --%s=%.*s", op->op_kind == KIND_RNN ? "prop" : "dir",
                    SLICE_ARGS(slice_word_at("FWD_D FWD_I BWD_D BWD_W BWD_DW", (size_t)direction)));
    if (driver->add_algorithm)
        driver->add_algorithm(op, line);
    add_aux(op, line, driver->aux_keys);
    driver->write(op, line);
    benchdnn_attrs(op, line);
    add_problem(op, line);
    return NULL;
}
