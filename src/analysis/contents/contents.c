#include "analysis/contents/contents.h"

// The first op of each telling sort, or NULL.
typedef struct {
    const Op *activation;
    const Op *layer_norm;
    const Op *attention;
    const Op *convolution;
    const Op *image_op;
    const Op *rnn;
    const Op *linear;
    const Op *other_linear; // one that takes the first one's output
    uint64_t convolutions;  // calls
    uint64_t transformer_calls;
    uint64_t activation_calls;
    uint64_t linear_calls;
    int64_t linear_ns;
    int64_t routine_ns; // in a BLAS, but no product: LAPACK or FFT
    size_t image_ops;
    size_t scratchpad_ops;
    size_t onednn_ops;
    bool trains;
} Signs;

const char *family_name(Family family) {
    static const char *const names[] = {"unknown", "transformer", "CNN", "RNN", "MLP"};
    return names[family];
}

static void note_classes(Contents *contents, const Op *op, bool is_tile) {
    bool *has = contents->has;
    bool opaque =
        op->op_kind == KIND_PARTITION || (op->op_class == CLASS_MATMUL && !op->problem.known);
    has[op->op_class] = true;
    has[CLASS_MATMUL] |= op->op_class == CLASS_ATTENTION;
    has[CLASS_SOFTMAX] |= op->op_class == CLASS_ATTENTION;
    has[CLASS_ACTIVATION] |= op->is.fuses_activation ||
                             (op->op_kind == KIND_PARTITION && op->op_class != CLASS_ATTENTION);
    has[CLASS_ELEMENTWISE] |= op->is.fuses_elementwise;
    // A partition of no telling kind could be anything.
    if (op->op_kind == KIND_PARTITION && !op->is.step && op->op_class == CLASS_OTHER)
        memset(has, true, sizeof contents->has);
    contents->has_linear |= op->op_class == CLASS_MATMUL && !is_tile && op->problem.k != 1 &&
                            !op->problem.batched && (op->problem.known || !op->is.blas);
    contents->has_attention_products |=
        is_tile || op->op_class == CLASS_ATTENTION ||
        (op->op_class == CLASS_MATMUL &&
         (op->problem.batched || opaque || op->op_kind == KIND_GEMM_API));
    contents->blas_op = op->is.blas && !contents->blas_op ? op : contents->blas_op;
    contents->has_backward |= op->direction != FORWARD;
}

static void keep_first(const Op **first, const Op *op, bool qualifies) {
    *first = !*first && qualifies ? op : *first;
}

static void note_signs(Signs *signs, const Op *op, Tally used, bool is_tile) {
    const Problem *problem = &op->problem;
    bool linear = op_is_linear(op) && !is_tile;
    bool attends = is_tile || op->op_class == CLASS_ATTENTION ||
                   (op->op_class == CLASS_MATMUL && problem->batched) ||
                   (op->op_class == CLASS_SOFTMAX && problem->rank >= 3 && problem->m > problem->n);
    bool layer_norm = op->op_kind == KIND_LAYER_NORM && problem->rank <= 3;
    bool on_image =
        problem->rank >= 4 &&
        (op->op_kind == KIND_POOLING || op->op_kind == KIND_BATCH_NORM || op->op_kind == KIND_LRN);
    // One call shows no model: it may as well be a benchmark of that op.
    keep_first(&signs->activation, op, op_is_feed_forward_activation(op) && used.calls > 1);
    keep_first(&signs->layer_norm, op, layer_norm && used.calls > 1);
    keep_first(&signs->attention, op, attends);
    keep_first(&signs->convolution, op, op->op_class == CLASS_CONVOLUTION);
    keep_first(&signs->image_op, op, on_image);
    keep_first(&signs->rnn, op, op->op_class == CLASS_RNN);
    keep_first(&signs->other_linear, op,
               signs->linear && linear && problem->k == signs->linear->problem.n &&
                   problem->m == signs->linear->problem.m);
    // An outer product, as for rotary embeddings, is no Linear layer.
    keep_first(&signs->linear, op, linear && problem->k > 1);
    signs->convolutions += op->op_class == CLASS_CONVOLUTION ? used.calls : 0;
    signs->transformer_calls +=
        op_is_feed_forward_activation(op) || layer_norm || attends ? used.calls : 0;
    signs->activation_calls += op_is_feed_forward_activation(op) ? used.calls : 0;
    signs->linear_calls += linear ? used.calls : 0;
    signs->linear_ns += linear ? used.ns : 0;
    signs->routine_ns += op->is.blas && !op->is.helper && op->op_class == CLASS_OTHER ? used.ns : 0;
    signs->image_ops += on_image || (op->op_class == CLASS_ACTIVATION && problem->rank == 4);
    signs->onednn_ops += source_has_log(op->source) && !op->is.blas;
    // OpenVINO uses them too, with TBB or on a GPU.
    signs->scratchpad_ops += op->is.user_scratchpad && op->is.device == DEVICE_CPU;
    signs->trains |= op->is.for_training;
}

static bool has_named_block(const Outline *outline) {
    bool ends = false;
    bool mixes = false;
    FOR_EACH (slot, outline->slots) {
        ends |= slot->role == ROLE_DOWN || slot->role == ROLE_EXPERTS;
        mixes |= slot->role == ROLE_OUTPUT;
    }
    return ends && mixes;
}

// The first that holds is taken.
static void offer_family(Contents *contents, Family family, const Op *witness, bool holds) {
    if (holds && contents->family == FAMILY_UNKNOWN) {
        contents->family = family;
        contents->witness = witness;
    }
}

static void choose_family(Contents *contents, const Signs *signs, const Profile *profile,
                          const ModelConfig *config) {
    // A BLAS that shows the Linear layers would show a block's attention and its projections too.
    bool only_feeds_forward = signs->linear && signs->linear->is.blas && !signs->attention &&
                              signs->linear_calls < 3 * signs->activation_calls;
    const Op *transformer = only_feeds_forward ? NULL : signs->activation;
    // Attention alone, or a norm alone, is a kernel's benchmark unless something else is there.
    if (!transformer && signs->layer_norm &&
        (signs->attention || signs->layer_norm->problem.rank == 3))
        transformer = signs->layer_norm;
    if (!transformer && signs->attention && signs->attention->is.blas && !signs->linear &&
        signs->transformer_calls > 3)
        transformer = signs->attention;
    const Outline *outline = profile->main->main->outline;
    bool stacked = outline->transformer && signs->attention && signs->other_linear;
    if (!transformer && (stacked || has_named_block(outline)))
        transformer = signs->attention ? signs->attention : signs->linear;

    offer_family(contents, FAMILY_TRANSFORMER, transformer,
                 (config && config->width > 0) ||
                     (transformer && signs->transformer_calls >= signs->convolutions));
    offer_family(contents, FAMILY_RNN, signs->rnn, signs->rnn != NULL);
    offer_family(contents, FAMILY_CNN, signs->convolution, signs->convolution != NULL);
    offer_family(contents, FAMILY_CNN, signs->image_op, signs->image_op && signs->image_ops > 2);
    offer_family(contents, FAMILY_MLP, signs->other_linear,
                 signs->other_linear && !signs->attention &&
                     signs->routine_ns < signs->linear_ns / 10);
    offer_family(contents, FAMILY_MLP, signs->linear, only_feeds_forward);
}

// A framework whose own code was sampled is certain.
static Framework sampled_framework(const Trace *trace) {
    static const struct {
        const char *product;
        Framework framework;
    } products[] = {{"PyTorch", FRAMEWORK_PYTORCH},
                    {"TensorFlow", FRAMEWORK_TENSORFLOW},
                    {"XLA", FRAMEWORK_JAX},
                    {"ONNX Runtime", FRAMEWORK_ONNXRUNTIME}};
    const Recording *recording = trace_recording(trace);
    // The latest function is one of the work, not of an import.
    for (size_t id = recording ? recording->functions.count : 0; id-- > 0;) {
        const Function *function = &recording->functions.items[id];
        for (size_t i = 0; function->kind.product && class_is_kernel(function->kind.wall_class) &&
                           i < COUNT_OF(products);
             i++) {
            if (string_is(function->kind.product, products[i].product))
                return products[i].framework;
        }
    }
    return FRAMEWORK_UNKNOWN;
}

// The first that is known is taken.
static void offer_framework(Contents *contents, Framework framework, const char *sign) {
    if (framework != FRAMEWORK_UNKNOWN && contents->framework == FRAMEWORK_UNKNOWN) {
        contents->framework = framework;
        contents->framework_sign = sign;
    }
}

static void guess_framework(Contents *contents, const Signs *signs, const Trace *trace) {
    const char *runtime = trace_header(trace, HEADER_RUNTIME);
    const char *commit = trace_header(trace, HEADER_COMMIT);
    bool openmp = !runtime || string_is(runtime, "OpenMP");
    // PyTorch's wrapper always asks for forward_training, even in inference.
    bool wrapper_gelu = openmp && signs->activation && signs->activation->is.for_training &&
                        signs->activation->is.algorithm == ALG_GELU_ERF;
    bool wrapper_norm =
        signs->layer_norm && signs->layer_norm->is.for_training && !contents->has_backward;
    if (wrapper_gelu && wrapper_norm && signs->scratchpad_ops)
        offer_framework(contents, FRAMEWORK_IPEX,
                        "gelu_erf and layer_normalization as forward_training");
    offer_framework(contents, sampled_framework(trace), "its sampled functions");
    offer_framework(contents, trace->framework_named, "the program's own output");
    if (wrapper_gelu && signs->scratchpad_ops)
        offer_framework(contents, FRAMEWORK_PYTORCH, "gelu_erf as forward_training");
    if (runtime && commit && string_is(runtime, "threadpool") && string_is(commit, "N/A"))
        offer_framework(contents, FRAMEWORK_TENSORFLOW, "a threadpool build without a commit");
    if (runtime && string_is(runtime, "TBB"))
        offer_framework(contents, FRAMEWORK_OPENVINO, "the TBB runtime");
    if ((runtime ? openmp : signs->trains && !contents->has_backward) &&
        signs->scratchpad_ops * 2 > signs->onednn_ops && !trace->children.count)
        offer_framework(contents, FRAMEWORK_PYTORCH, "how it calls oneDNN, which is a weak sign");
}

Contents contents_of(const Profile *profile, const ModelConfig *config, Framework given) {
    const Trace *trace = profile->trace;
    Contents contents = {.framework = given};
    Signs signs = {0};
    for (size_t id = 0; id < trace_op_count(trace); id++) {
        Tally used = trace_op_usage(trace, id);
        if (used.calls) {
            note_classes(&contents, trace_op(trace, id), profile->signatures[id].is_tile);
            note_signs(&signs, trace_op(trace, id), used, profile->signatures[id].is_tile);
        }
    }
    contents.has[CLASS_ATTENTION] |= contents.has_attention_products;
    choose_family(&contents, &signs, profile, config);
    guess_framework(&contents, &signs, trace);
    return contents;
}
