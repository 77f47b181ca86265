#include "parse/op.h"

#include "parse/sizes.h"

static const char *const CLASS_NAMES[CLASS_COUNT] = {
    "matmul",  "attention",   "convolution", "rnn",     "softmax",  "norm",  "activation",
    "pooling", "elementwise", "reduction",   "reorder", "movement", "other",
};

static const struct {
    const char *name;
    const char *title;
    bool is_blas;
    bool has_log;
} SOURCES[SOURCE_COUNT] = {[SOURCE_ONEDNN] = {"onednn", "oneDNN", false, true},
                           [SOURCE_MKL] = {"mkl", "MKL", true, true},
                           [SOURCE_ZENDNN] = {"zendnn", "ZenDNN", false, true},
                           [SOURCE_OPENBLAS] = {"openblas", "OpenBLAS", true, false},
                           [SOURCE_BLIS] = {"blis", "BLIS", true, false},
                           [SOURCE_ARMPL] = {"armpl", "ArmPL", true, false},
                           [SOURCE_OTHER_BLAS] = {"blas", "BLAS", true, false},
                           [SOURCE_MODULE] = {"module", "module span", false, false}};

Source source_named(Slice name) {
    Source source = 0;
    while (source < SOURCE_COUNT && !slice_is(name, SOURCES[source].name))
        source++;
    return source;
}

bool source_is_blas(Source source) {
    return SOURCES[source].is_blas;
}

bool source_has_log(Source source) {
    return SOURCES[source].has_log;
}

const char *source_name(Source source) {
    return SOURCES[source].name;
}

const char *source_title(Source source) {
    return SOURCES[source].title;
}

const char *class_name(OpClass op_class) {
    return CLASS_NAMES[op_class];
}

Label op_name(const Op *op) {
    bool plain = slice_is_one_of(slice_of(op->alg), "direct accurate accurate_inf_as_zero softmax");
    const char *alg = plain ? "" : op->alg;
    const char *direction = op->direction == FORWARD ? "" : op->prop;
    return label_printf("%s%s%s%s%s", op->kind, *alg ? " " : "", alg, *direction ? " " : "",
                        direction);
}

static Label spatial_label(const Keyed *keyed, char prefix) {
    Label label = {""};
    Dims dims = keyed_spatial(keyed, prefix, (Dims){0});
    for (size_t i = 0; i < dims.rank; i++)
        label = label_printf("%s%s%.0f", label.text, i ? "x" : "", dims.size[i]);
    return label;
}

Label op_short_shape(const Op *op) {
    bool convolution = op->op_kind == KIND_CONVOLUTION || op->op_kind == KIND_DECONVOLUTION;
    Keyed keyed;
    if (op->op_kind == KIND_REORDER && op->tensors->src->tag != op->tensors->dst->tag)
        return label_printf("%s %s -> %s", op->shape, op->tensors->src->tag, op->tensors->dst->tag);
    if (!(convolution || op->op_kind == KIND_POOLING) || !keyed_parse(&keyed, slice_of(op->shape)))
        return label_printf("%s", op->shape);
    double stride = keyed_get(&keyed, "sw", 1);
    double dilation = keyed_get(&keyed, "dw", 0); // one less than PyTorch's
    double groups = keyed_get(&keyed, "g", 1);
    return label_printf("%.0fx%.0fx%s%s k%s%s%s%s", keyed_get(&keyed, "mb", 1),
                        keyed_get(&keyed, "ic", 1), spatial_label(&keyed, 'i').text,
                        convolution ? FORMATTED(" oc%.0f", keyed_get(&keyed, "oc", 1)) : "",
                        spatial_label(&keyed, 'k').text,
                        stride > 1 ? FORMATTED(" s%.0f", stride) : "",
                        dilation > 0 ? FORMATTED(" d%.0f", dilation + 1) : "",
                        groups > 1 ? FORMATTED(" g%.0f", groups) : "");
}

Label op_label(const Op *op) {
    return label_printf("%s%s%s", op_name(op).text, *op->shape ? " " : "", op_short_shape(op).text);
}

Label op_brief_label(const Op *op) {
    const Problem *problem = &op->problem;
    return op_is_linear(op) ? label_printf("%s %.0fx%.0f -> %.0f", op_name(op).text, problem->m,
                                           problem->k, problem->n)
                            : op_label(op);
}

Slice field_value(const char *field, const char *key) {
    return slice_value_of(slice_of(field), key, ':');
}

const Tensor *op_tensor(const Op *op, const char *name) {
    for (size_t i = 0; i < op->tensors->count; i++) {
        if (string_is(op->tensors->all[i].name, name))
            return &op->tensors->all[i];
    }
    return NULL;
}

bool impl_has(const char *impl, const char *token) {
    for (const char *at = strstr(impl, token); at; at = strstr(at + 1, token)) {
        if ((at == impl || !is_alphanumeric(at[-1])) && !is_alphanumeric(at[strlen(token)]))
            return true;
    }
    return false;
}
