#include "parse/function.h"

#include <stdlib.h>
// The first row whose expression is found in "LIBRARY NAME" decides.
static const struct {
    unsigned wall_class;
    const char *expression;
} CLASSES[] = {
    // torch.compile's kernels are named after all the ops that they came from.
    {CLASS_MATMUL, " cpp_fused\\w*_(add|badd)?b?mm_"},
    {CLASS_SOFTMAX, " cpp_fused\\w*softmax"},
    {CLASS_NORM, " cpp_fused\\w*((layer|batch|group|rms)_norm|rsqrt)"},
    {CLASS_ACTIVATION, " cpp_fused\\w*(gelu|silu|relu|tanh|sigmoid)"},
    {CLASS_ELEMENTWISE, " cpp_fused"},
    {WALL_LOGGING, "(?i:verbose)|^libdnnlens|^libc\\S* "
                   "_*(_IO_|\\w*printf|f?write$|fflush|fputs|mpn_)|^libmkl\\S* "
                   "\\w*(print|dsecnd|_clock|serv_str)|"
                   "dnnl::impl::(\\w+::)*(get_msec|md2\\w+|init_info\\w*|pd_info_t)"},
    {WALL_COMMUNICATION,
     "^lib(gloo|mpi|open-pal|o?n?e?ccl|fabric|uc[pst]\\b)| (\\S+ )?(gloo|ccl)::| P?MPI_|"
     "c10d::(\\w*(Work|ProcessGroup)\\w*::(?!runLoop|workLoop)|Reducer::finalize_backward)"},
    {WALL_THREADING,
     "^lib(gomp|i?omp|tbb|pthread)|^libc\\S* _*(sched_yield|pthread_|lll_|sem_|syscall$)|"
     " (__kmp_|GOMP_|gomp_|blas_thread_server|exec_blas|bli_thr)|pthreadpool|"
     "(ThreadPoolTempl|EventCount|RunQueue|concurrency)\\b.*::(Worker|Steal|Wait|Spin|Pop|NonEmpty|"
     "End|Run|Commit|Prewait|Notify)|"
     " (nsync|absl\\S*::(Mutex|synchronization|base_internal::Spin))|SpinPause| "
     "ggml_(barrier|graph_compute_\\w*thread)"},
    {WALL_MEMORY, "^lib(tcmalloc|jemalloc|mimalloc)|^lib(c|stdc)\\S* "
                  "(\\w*(alloc|memalign|_trim)|c?free|m(un|re)?map(64)?|madvise|mprotect|s?brk|"
                  "(_int|(sys)?malloc|tcache)_\\w+|\\w+_chunk|"
                  "operator (new|delete))\\b|"
                  " (c10::(alloc|free)_cpu|mkl_serv_(allocate|deallocate|malloc|free)|(je|tc|mi)_"
                  "\\w*(alloc|free)|blas_memory_)|BFC(Allocator|Arena)"},
    {WALL_INTERPRETER, "^(lib)?python[\\d.]*\\S* |^(lib)?(ruby|node|jvm|R)\\b"},
    {CLASS_ATTENTION,
     "flash_attention|_fusion_kernel|scaled_dot_product|FlashAttention|AttentionCPU"},
    {CLASS_ACTIVATION, " ynn::(tanh|erf|sigmoid)_"},
    {CLASS_REDUCTION,
     " ynn::(sum|min|max)\\w*_k\\w+_|^lib(scipy_)?(openblas|blis|blas)\\S* \\w*(nrm2|asum|amax)"},
    {CLASS_ELEMENTWISE,
     " ynn::(?!dot|pack)\\w+_(fp|bf)\\d+_|^lib(scipy_)?(openblas|blis|blas)\\S* \\w*(axpy|scal)"},
    {CLASS_MOVEMENT, "(?i:(im|vol)2col|col2(im|vol))|unfolded2d|Unfold3d|upsample\\w*_frame"},
    {CLASS_CONVOLUTION, "(?i:conv(olution|[123]d|_?nchw|sym|depthwise)|depthwise|winograd)\\w*(?i:"
                        "kernel|fwd|bwd|forward_out|functor)|MlasConv|nnp_|SpatialConvolution|"
                        "Depthwise\\w*Op\\b"},
    {CLASS_MATMUL,
     "^libmkl\\S* "
     "(\\w*(gemm|gemv|[sd]copy_(right|down)|copy[ab]?[nt]|_mscale|_pack|xsdot|kernel)"
     "|mkl_blas_)|^lib(openblas|scipy_openblas|blis|c?blas)|"
     " (mkl_blas_|cblas_|bli_|[sdh]gem[mv]_|libxsmm|xnn_\\w*gemm)|"
     "fbgemm::(\\w*(Pack|Execute|Gemm|gemm|ReQuantize|requantize|CodeGen))|Mlas\\w*("
     "Gem[mv]|gem[mv]|[SD]gemm)|"
     "gebp_kernel|gemm_pack_|general_matrix_|TensorContraction|cpublas::|blas_impl::|"
     "(?i:gem[mv])\\w*_(kernel|t::|notrans|trans)|"
     "_gemm_|gemm_(info|driver)|brgemm|bmm_cpu_kernel|dot_with_fp32|int[48]pack_mm|tinygemm| "
     "(ggml_(vec_dot|gem[mv]_|compute_forward_mul_mat)|llamafile_sgemm|kai_\\w*matmul|(a64|sve|"
     "sme2?)_\\w*(gemm|hybrid|interleaved))|"
     "tinyBLAS|ggml::cpu::\\S*(mul_mat|gem[mv])|arm_gemm::|arm_compute::\\S*(Gemm|GEMM)|ynn::\\S*"
     "dot|xnn_\\w*pack\\w*_(gemm|w)|"
     "xla::cpu::\\S*(MatMul|DotThunk)|Mlas\\w*(PackB|CopyPack)| "
     "(dot|__xla_cpu_runtime_\\w*MatMul)\\w*(\\.\\d+)?$"},
    {CLASS_SOFTMAX, "(?i:softmax)\\w*(_kernel|_impl|lastdim|Functor|Threaded|Output)|vec_host_"
                    "softmax|MlasComputeSumExp|MlasReduceMaximum"},
    {CLASS_NORM, "RowwiseMoments|UpdateMoments|(Layer|Group|Batch|RMS)Norm\\w*(Kernel|Impl)|(batch|"
                 "layer|rms)_norm\\w*(cpu|kernel|frame)|ComputeJob"},
    {CLASS_ACTIVATION,
     "(?i:gelu|silu|sigmoid|tanh|relu|swish|softplus|threshold|clamp_(min|scalar))\\w*(?i:"
     "kernel|impl|functor|_op\\b)|vectorized_gelu|"
     "^libmkl\\S* "
     "\\w*[sd](Erf|Tanh)|Sleef_\\w*(erf|tanh)|Mlas\\w*(Erf|Tanh|Logistic|"
     "Activation)|^libm\\W\\S* _*(erf|tanh)"},
    {CLASS_POOLING, "(max|avg)_pool\\w*(kernel|impl|cpu|frame)|cpu_\\w*(max|avg)_pool|MlasPool|"
                    "Spatial(Max|Avg)Pool"},
    {CLASS_RNN, "(lstm|gru)_cell|LSTMCell|GRUCell"},
    {CLASS_REORDER, "dnnl::impl::cpu\\S*(reorder|tr::)|MlasReorder|fbgemm::(\\w*(Quantize|"
                    "FindMinMax|ChooseQuant))|quantize\\w*_cpu|Mlas(Dequantize|Quantize)"},
    {CLASS_REDUCTION,
     "(?<![a-z])(nan|arg|cum|amin)?(sum|mean|(max|min)(?!imum)|all|any|prod|norm(?!al)|"
     "std_var|topk|sort)\\w*_kernel|cascade_sum|(inner|outer|row|multi_row)_sum|"
     "binary_kernel_reduce|topk_impl|pairwise_sum|Reducer|ReduceAggregator| "
     "\\w*reduce\\w*(\\.\\d+)?$"},
    {CLASS_MOVEMENT, "^libc\\S* "
                     "_*(mem(cpy|move|set)|bzero)|(copy|cat_serial|index\\w*|gather|scatter\\w*|"
                     "fill|transpose|upsample\\w*)_kernel|copy_same_type|"
                     "index_select_out|apply_triu|fast_cat|(?i:transpose)\\w*(<|Impl|Kernel|$)|"
                     "TensorShuffling|TensorBlockIO|_(contig|strided)_to_|_cast_"},
    {CLASS_ELEMENTWISE, "VectorizedLoop|vectorized_loop|basic_loop|cpu_(serial_)?kernel|callback_"
                        "fn<|\\w(_kernel(_impl)?|KernelImpl|_out_frame)\\b|"
                        "^libm\\W|^libmvec|Sleef_|^libmkl_vml| mkl_vml_|"
                        "at::vec::|EvalRange|Tensor(Executor|Evaluator|Block)|BroadcastLooper| "
                        "(FLOAT|DOUBLE|HALF)_|(cpp_fused|fusion)|^c\\w{40,}\\S*\\.so "},
    {WALL_FRAMEWORK,
     "^(lib|_)?(torch|c10|tensorflow|pywrap|jax|xla|onnxruntime|openvino|paddle|ctranslate|"
     "multiarray|dnnl|mkldnn|mkl_rt|mkl_intel|fbgemm|protobuf|ld-linux|ld\\.so|stdc\\+\\+|gcc_s)|"
     "^_C\\.|^ld-| "
     "(at|c10|torch|tensorflow|tsl|xla|onnxruntime|pybind11|nanobind|dnnl|ideep)::|^libmkl\\S* "
     "mkl_serv"},
    {CLASS_MATMUL, "^libmkl| \\S*(?i:mat_?mul|gemm)"},
};

// The names by which people know libraries, also where they are linked into another.
static const struct {
    const char *product;
    const char *expression;
} PRODUCTS[] = {
    {"MKL", "^libmkl| mkl_(blas|serv|vml|lapack)"},
    {"OpenBLAS", "openblas"},
    {"BLIS", "^libblis| bli_"},
    {"ArmPL", "^libarmpl"},
    {"torch.compile", " cpp_fused"},
    {"Arm Compute Library", "^libarm_compute| (\\w+ )?arm_(gemm|compute)::"},
    {"KleidiAI", " kai_"},
    {"ggml", "^libggml| ggml_"},
    {"FBGEMM", "fbgemm"},
    {"MLAS", "Mlas"},
    {"XNNPACK", " xnn_"},
    {"LIBXSMM", "libxsmm"},
    {"Eigen", " (\\w+ )?Eigen"},
    {"oneDNN", "^libdnnl| (\\w+ )?dnnl(::|_)"},
    {"OpenMP", "^lib(gomp|i?omp)"},
    {"PyTorch", "^lib(torch|c10)"},
    {"TensorFlow", "tensorflow"},
    {"XLA", "^(lib)?(jax|xla)"},
    {"ONNX Runtime", "onnxruntime"},
    {"NumPy", "^_multiarray"},
    {"Python", "^(lib)?python"},
};

struct Classifier {
    Regex *classes[COUNT_OF(CLASSES)];
    Regex *products[COUNT_OF(PRODUCTS)];
    Text subject;
};

Classifier *classifier_new(void) {
    Classifier *classifier = alloc_zeroed(1, sizeof *classifier);
    Error error = {0};
    for (size_t i = 0; i < COUNT_OF(CLASSES); i++)
        classifier->classes[i] = alloc_checked(regex_new(CLASSES[i].expression, "", &error));
    for (size_t i = 0; i < COUNT_OF(PRODUCTS); i++)
        classifier->products[i] = alloc_checked(regex_new(PRODUCTS[i].expression, "", &error));
    return classifier;
}

void classifier_free(Classifier *classifier) {
    if (!classifier)
        return;
    for (size_t i = 0; i < COUNT_OF(CLASSES); i++)
        regex_free(classifier->classes[i]);
    for (size_t i = 0; i < COUNT_OF(PRODUCTS); i++)
        regex_free(classifier->products[i]);
    text_free(&classifier->subject);
    free(classifier);
}

// `count` when none matches.
static size_t first_match(Regex *const *regexes, size_t count, Slice subject) {
    Error error = {0};
    size_t row = 0;
    while (row < count && !regex_search(regexes[row], subject, NULL, &error))
        row++;
    return row;
}

static const struct {
    const char *lead;    // of its name for people
    unsigned wall_class; // unless the function decides
} MODES[] = {
    [MODE_RUN] = {"", WALL_UNKNOWN},
    [MODE_UNDER] = {"code under ", WALL_UNKNOWN},
    [MODE_CALL] = {"system calls of ", WALL_KERNEL},
    [MODE_FAULT] = {"page faults", WALL_MEMORY},
    [MODE_KERNEL] = {"the kernel", WALL_KERNEL},
    [MODE_ASLEEP] = {"asleep or blocked", WALL_WAITING},
    [MODE_PREEMPTED] = {"waiting for a CPU", WALL_WAITING},
    [MODE_READER] = {"dnnlens reading the log", WALL_LOGGING},
    [MODE_BLOCKED] = {"waiting in ", WALL_WAITING},
    [MODE_GIL] = {"waiting for the GIL", WALL_WAITING},
    [MODE_LOADING] = {"getting a batch from a data loader", WALL_DATA},
    [MODE_PYTHON] = {"", WALL_INTERPRETER},
    [MODE_OWN_PYTHON] = {"", WALL_INTERPRETER},
    [MODE_MISSED] = {"threads too short to be sampled", WALL_UNKNOWN},
};

static unsigned class_in_mode(FunctionName function, unsigned own) {
    bool is_why_it_waits = own == WALL_THREADING || own == WALL_COMMUNICATION;
    bool decides = function.mode == MODE_BLOCKED ? is_why_it_waits
                   : function.mode == MODE_CALL
                       ? is_why_it_waits || own == WALL_LOGGING || own == WALL_MEMORY
                       : mode_names_function(function.mode) &&
                             (function.library.length || function.name.length);
    return decides ? own : MODES[function.mode].wall_class;
}

FunctionKind classifier_judge(Classifier *classifier, FunctionName function) {
    if (function.mode == MODE_PYTHON || function.mode == MODE_OWN_PYTHON)
        return (FunctionKind){slice_starts(function.library, "dnnlens/") ? WALL_LOGGING
                                                                         : WALL_INTERPRETER,
                              false, true, NULL};
    text_truncate(&classifier->subject, 0);
    text_printf(&classifier->subject, "%.*s %.*s", SLICE_ARGS(function.library),
                SLICE_ARGS(function.name));
    Slice subject = text_slice(&classifier->subject);
    size_t row = first_match(classifier->classes, COUNT_OF(CLASSES), subject);
    size_t product = first_match(classifier->products, COUNT_OF(PRODUCTS), subject);
    unsigned own = row < COUNT_OF(CLASSES) ? CLASSES[row].wall_class : CLASS_OTHER;
    unsigned wall_class = class_in_mode(function, own);
    bool never_in_blas = wall_class == WALL_INTERPRETER || wall_class == WALL_FRAMEWORK ||
                         wall_class == WALL_LOGGING ||
                         (class_is_kernel(wall_class) && wall_class != CLASS_MATMUL);
    return (FunctionKind){(uint8_t)wall_class, product == 0 && own == CLASS_MATMUL, never_in_blas,
                          product < COUNT_OF(PRODUCTS) ? PRODUCTS[product].product : NULL};
}

const char *wall_class_name(unsigned wall_class) {
    static const char *const names[WALL_CLASS_COUNT] = {[WALL_MEMORY] = "memory",
                                                        [WALL_KERNEL] = "kernel",
                                                        [WALL_THREADING] = "threading",
                                                        [WALL_INTERPRETER] = "interpreter",
                                                        [WALL_FRAMEWORK] = "framework",
                                                        [WALL_LOGGING] = "logging",
                                                        [WALL_WAITING] = "waiting",
                                                        [WALL_IDLE] = "idle",
                                                        [WALL_COMMUNICATION] = "communication",
                                                        [WALL_DATA] = "data",
                                                        [WALL_UNKNOWN] = "unknown"};
    return wall_class < CLASS_COUNT ? class_name((OpClass)wall_class) : names[wall_class];
}

static bool is_word(char c) {
    return is_alphanumeric(c) || c == '_' || c == '.' || c == '~';
}

// PyTorch's loops are templates, whose arguments name the op's kernel. Of any other C++ name, the
// last two parts outside its brackets say most.
static void append_essence(Slice name, Text *text) {
    Slice parts[2] = {slice_of(""), slice_of("")};
    int depth = 0;
    for (size_t at = 0; at < name.length;) {
        Slice word = {name.data + at, 0};
        while (at + word.length < name.length && is_word(word.data[word.length]))
            word.length++;
        bool generic = slice_starts_one_of(word, "cpu_kernel cpu_serial binary_kernel");
        if (depth && !generic &&
            (slice_find(word, "_kernel") || slice_find(word, "KernelImpl") ||
             slice_find(word, "cpu_"))) {
            text_append(text, word);
            return;
        }
        if (!depth && word.length && !slice_is_one_of(word, "operator const")) {
            parts[0] = at > 1 && name.data[at - 1] == ':' ? parts[1] : slice_of("");
            parts[1] = word;
        }
        depth += word.length
                     ? 0
                     : (strchr("<({[", *word.data) != NULL) - (depth && strchr(">)}]", *word.data));
        at += word.length ? word.length : 1;
    }
    bool is_class =
        parts[0].length && !slice_is_one_of(parts[0], "AVX2 AVX512 DEFAULT native internal impl");
    text_printf(text, "%.*s%s%.*s", is_class ? (int)parts[0].length : 0, parts[0].data,
                is_class ? "::" : "", SLICE_ARGS(parts[1]));
}

void function_describe(FunctionName function, Text *text) {
    bool in_python = function.mode == MODE_BLOCKED && slice_find(function.library, "python") &&
                     !slice_find(function.library, "_python");
    text_add(text, in_python ? "waiting for a Python lock or queue" : MODES[function.mode].lead);
    if (in_python || !mode_names_function(function.mode))
        return;
    bool is_python = function.mode == MODE_PYTHON || function.mode == MODE_OWN_PYTHON;
    if (!is_python && (slice_find(function.name, "::") || slice_find(function.name, "<")))
        append_essence(function.name, text);
    else
        text_append(text, function.name.length      ? function.name
                          : function.library.length ? function.library
                                                    : slice_of("generated code"));
}
