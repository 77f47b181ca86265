#include "doctor/causes.h"

#define RUN_COMMAND "\n  dnnlens run -- YOUR COMMAND"
#define BOTH_VARIABLES                                                                             \
    "\n  DNNL_VERBOSE=1 DNNL_VERBOSE_TIMESTAMP=1 MKL_VERBOSE=1 YOUR COMMAND | dnnlens"
#define SEE_MKL                                                                                    \
    "To see them, log MKL too. Either command does it, and changes no kernel:" RUN_COMMAND         \
        BOTH_VARIABLES
#define TORCH_PROFILER "torch.profiler shows it as "

typedef struct {
    Framework framework;
    OpClass absent;
    const char *text;
} Cause;

// The first entry that fits is used. CLASS_OTHER fits any class.
static const Cause CAUSES[] = {
    {FRAMEWORK_IPEX, CLASS_MATMUL,
     "PyTorch with IPEX runs f32 Linear layers and attention products in MKL, not oneDNN. " SEE_MKL
     "\nTo move the Linear layers into oneDNN instead, as inner_product, use ipex.optimize(model, "
     "auto_kernel_selection=True). That measures other kernels, and attention stays in MKL. In "
     "bf16, ipex.llm.optimize uses its own kernels, which only samples show. IPEX ended with 2.8, "
     "so do not install it for this."},
    {FRAMEWORK_IPEX, CLASS_SOFTMAX,
     "PyTorch runs softmax in its own kernel, and IPEX fuses it into attention. It is in "
     "neither verbose log. " TORCH_PROFILER "aten::_softmax or dil_distil_mha_scores_calc."},
    {FRAMEWORK_PYTORCH, CLASS_MATMUL,
     "PyTorch sends f32 matmuls to its BLAS, which on x86 is MKL, not to oneDNN. " SEE_MKL
     "\nIf no MKL lines appear, the build uses another BLAS (torch.__config__.show()) or an int8 "
     "engine such as fbgemm, and dnnlens run --modules records those too."
     "\n" TO_MKLDNN " That measures other kernels, and attention stays in MKL."},
    {FRAMEWORK_PYTORCH, CLASS_ATTENTION,
     "PyTorch runs attention's products in MKL or in its own fused kernel, even when the Linear "
     "layers are in oneDNN. " SEE_MKL},
    {FRAMEWORK_PYTORCH, CLASS_CONVOLUTION,
     "PyTorch runs f64 and some small convolutions in its own kernels. " TORCH_PROFILER
     "aten::_slow_conv2d_forward."},
    {FRAMEWORK_PYTORCH, CLASS_SOFTMAX,
     "PyTorch runs softmax in its own kernel, and no variable changes that. " TORCH_PROFILER
     "aten::_softmax, or inside scaled_dot_product_attention."},
    {FRAMEWORK_PYTORCH, CLASS_NORM,
     "PyTorch runs layer and RMS norms in its own kernels. " TORCH_PROFILER
     "aten::native_layer_norm, or as basic ops."},
    {FRAMEWORK_PYTORCH, CLASS_ACTIVATION,
     "Of the activations, eager PyTorch sends only exact GELU to oneDNN. torch.profiler "
     "shows the others."},
    {FRAMEWORK_PYTORCH, ALL_CLASSES,
     "PyTorch on x86 sends f32 matmuls to MKL and most other ops to its own kernels, so a model "
     "without convolutions or exact GELU never calls oneDNN. " SEE_MKL},
    {FRAMEWORK_PYTORCH, CLASS_OTHER,
     "PyTorch runs most ops on ordinary tensors in its own kernels. torch.profiler shows them."},
    {FRAMEWORK_TENSORFLOW, CLASS_NORM,
     "TensorFlow sends a layer norm to oneDNN only when its graph optimizer recognizes the "
     "pattern, and never in eager mode. The TensorFlow profiler shows it."},
    {FRAMEWORK_TENSORFLOW, CLASS_ACTIVATION,
     "TensorFlow often runs activations in Eigen. The TensorFlow profiler shows them."},
    {FRAMEWORK_TENSORFLOW, CLASS_OTHER,
     "TensorFlow's oneDNN ops may be off: they are on by default only on some CPUs, and XLA "
     "generates its own code. The TensorFlow profiler shows what runs. To turn them on, which "
     "changes the kernels, set this before the import:\n  TF_ENABLE_ONEDNN_OPTS=1"},
    {FRAMEWORK_JAX, CLASS_OTHER,
     "XLA generates its own code and by default does not call oneDNN. The JAX profiler shows what "
     "runs."},
    {FRAMEWORK_ONNXRUNTIME, CLASS_OTHER,
     "ONNX Runtime uses its own MLAS kernels, and its oneDNN provider, a build option, takes only "
     "some ops. SessionOptions.enable_profiling shows every node."},
    {FRAMEWORK_OPENVINO, CLASS_OTHER,
     "OpenVINO's oneDNN is built without eltwise, binary and normalization, and f32 FullyConnected "
     "and fused attention can bypass it. Its own counters show every node:\n  benchmark_app -pc -m "
     "MODEL"},
    {FRAMEWORK_VLLM, CLASS_OTHER,
     "vLLM's private oneDNN has only matmul and reorder, older builds have verbose mode compiled "
     "out, and Linear layers may use other kernels. torch.profiler shows what runs."},
    {FRAMEWORK_CTRANSLATE2, CLASS_OTHER,
     "CTranslate2 uses oneDNN only for Conv1D, and for GEMMs on x86 CPUs that are not Intel's; on "
     "Intel's they run in MKL. " SEE_MKL},
    {FRAMEWORK_PADDLE, CLASS_OTHER,
     "Paddle uses oneDNN in training, and in older inference, only on request. Its profiler shows "
     "what runs. FLAGS_use_mkldnn=1 turns oneDNN on, which changes the kernels."},
};

// NULL where nothing can be said.
static const char *likely_cause(const Exam *exam, OpClass absent) {
    Framework framework = exam->contents->framework;
    bool product = absent == CLASS_MATMUL || absent == CLASS_ATTENTION;
    if (product && exam->contents->blas_op)
        return "The BLAS is logged and has no such call either, so another library or the "
               "framework's "
               "own kernel does this work, as PyTorch's fbgemm does for int8. This shows "
               "which, and gives each Linear module its shape:\n  dnnlens run --modules -- YOUR "
               "COMMAND";
    if (product && exam_is_pytorch(exam) &&
        (exam->isa.level == ISA_NEON || exam->isa.level == ISA_SVE))
        return "PyTorch on Arm sends only some matmuls to oneDNN, and the rest to its BLAS, "
               "usually OpenBLAS, which has no log of its own. This records its calls:" RUN_COMMAND;
    for (const Cause *cause = CAUSES; cause < CAUSES + COUNT_OF(CAUSES); cause++) {
        bool same_framework =
            cause->framework == framework ||
            (cause->framework == FRAMEWORK_PYTORCH && framework == FRAMEWORK_IPEX);
        if (same_framework && (cause->absent == absent || cause->absent == CLASS_OTHER))
            return cause->text;
    }
    if (product)
        return "They ran outside oneDNN: in a BLAS, or in the program's own code. PyTorch, for "
               "one, sends f32 matmuls to MKL. " SEE_MKL;
    return absent == ALL_CLASSES
               ? NULL
               : "It ran outside oneDNN, as it does in most frameworks. No verbose variable shows "
                 "such kernels, but samples do:" RUN_COMMAND;
}

static const char *plural_of(OpClass op_class) {
    return op_class == CLASS_MATMUL        ? "matmuls"
           : op_class == CLASS_CONVOLUTION ? "convolutions"
                                           : class_name(op_class);
}

bool prove_absence(const Exam *exam, OpClass op_class) {
    const Breakdown *work = exam_sampled(exam);
    // Fused attention has the softmax inside it.
    if (work && op_class == CLASS_SOFTMAX &&
        work->unlogged[CLASS_ATTENTION] > work->unlogged[CLASS_SOFTMAX])
        op_class = CLASS_ATTENTION;
    const WallRow *row = work ? breakdown_top_row(work, op_class, true) : NULL;
    if (!row)
        return false;
    const char *home = row->product ? row->product : row->library ? row->library : "generated code";
    Text evidence = exam->finding->evidence;
    exam->finding->evidence = (Text){0};
    CITE(exam, "the samples show that your %s ran in %s, mostly %s: %s of the time",
         plural_of(op_class), home, row->name, PERCENT(work->unlogged[op_class] / work->ns));
    if (evidence.length)
        CITE(exam, "%s", evidence.data);
    text_free(&evidence);
    exam->finding->ns = work->unlogged[op_class];
    ADVISE(exam,
           "%s writes no log of these calls, so they have no shapes. dnnlens wall counts their "
           "time by function.",
           home);
    if (exam_is_pytorch(exam) && !exam->profile->main->stream->has_spans &&
        (op_class == CLASS_MATMUL || op_class == CLASS_CONVOLUTION))
        ADVISE(exam,
               "For the shape and the rate of each:\n  dnnlens run --modules -- YOUR COMMAND");
    return true;
}

// Under `run`, both logs were on and nothing went astray, so only the samples can say more.
static void explain_under_run(const Exam *exam, OpClass absent) {
    const Breakdown *work = exam_sampled(exam);
    const WallRow *own = work ? breakdown_top_row(work, CLASS_OTHER, true) : NULL;
    if (own && own->ns > work->ns / 10)
        ADVISE(exam,
               "No library that dnnlens knows ran it. The largest function of no known "
               "class is %s, in %s: %s of the time.",
               own->name, own->library ? own->library : "generated code",
               PERCENT(own->ns / work->ns));
    else if (work)
        ADVISE(exam,
               "The samples show no %s either, which means a fused kernel or little time. dnnlens "
               "wall lists what ran.",
               absent == CLASS_OTHER ? "such op" : plural_of(absent));
    else
        ADVISE(
            exam,
            "It ran outside oneDNN and the BLAS. This run has no samples, which would show where.");
}

bool explain_absence(const Exam *exam, OpClass absent) {
    const char *filter = exam->trace->environment.fields[HEADER_FILTER];
    const char *cause = likely_cause(exam, absent);
    if (filter)
        ADVISE(exam, "The log is filtered to: %s. Drop filter= from ONEDNN_VERBOSE.", filter);
    else if (exam_logged_all(exam))
        explain_under_run(exam, absent);
    else if (cause)
        ADVISE(exam, "%s", cause);
    return filter || absent != CLASS_SOFTMAX || exam->contents->framework != FRAMEWORK_TENSORFLOW;
}
