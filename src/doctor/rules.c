// Every rule. The manual's list of findings is checked against this table.
#include "doctor/causes.h"
#include "doctor/checks.h"

#define SAMPLE_IT                                                                                  \
    "No verbose variable shows a framework's own kernels. `dnnlens run -- COMMAND` samples them."

#define SPELLED(text) #text
#define QUOTED(number) SPELLED(number)

// The formatter cannot lay out strings with macros between them.
// clang-format off
const Rule RULES[] = {
    {"no-records", "The log has no executed call.", "It is a note when the samples explain " QUOTED(EXPLAINED_PCT) "% of the time.",
     "Run the program as `dnnlens run -- COMMAND`, which sets the variables of every version and "
     "reads the right stream.",
     check_no_records},
    {"missing-matmul",
     "A transformer's log lacks its Linear layers or its attention products, samples show matmuls "
     "that it lacks, or --expect names matmul. MKL calls, gemm_api, sdpa and graph partitions "
     "count as present. It is also a note when run itself timed the matmuls, in a BLAS or as modules.",
     "For samples, " QUOTED(SAMPLED_MATMUL_PCT) "% of the wall time. It is a warning when the "
     "Linear layers are absent, and a note when only attention is.",
     "Record the BLAS as well: `dnnlens run -- COMMAND`, or MKL_VERBOSE=1.", check_missing_matmul},
    {"missing-convolution",
     "The log has a CNN's pooling and normalization but no convolution, or --expect names "
     "convolution.",
     "At least 3 distinct ops on images.", SAMPLE_IT, check_missing_class},
    {"missing-softmax",
     "A transformer's log has no softmax and no fused attention, or --expect names softmax.",
     "None. It is a note unless the framework normally sends softmax to oneDNN.", SAMPLE_IT,
     check_missing_class},
    {"missing-norm", "A transformer's log has no normalization, or --expect names norm.",
     "None. It is a note.", SAMPLE_IT, check_missing_class},
    {"missing-activation",
     "The log of a transformer, CNN or MLP has no activation, not even as a post-op, or --expect "
     "names activation.",
     "None. It is a note.", SAMPLE_IT, check_missing_class},
    {"missing-class", "--expect names a class that has no rule of its own, and the log lacks it.",
     "None. It is an error.", SAMPLE_IT, check_missing_class},
    {"unlogged-time",
     "Much of the time after warm-up lies between the logged calls. This needs timestamps. With samples, "
     "only what they cannot name counts.",
     "A note from " QUOTED(UNLOGGED_NOTE_PCT) "% of the time after warm-up and a warning from "
     QUOTED(UNLOGGED_WARNING_PCT) "%, with at least " QUOTED(UNLOGGED_LEAST_MS) " ms, and "
     QUOTED(UNLOGGED_US_PER_CALL) " us per call.",
     "Record the program with `dnnlens run -- COMMAND`, which logs MKL too and samples the rest.",
     check_unlogged_time},
    {"page-faults",
     "Getting memory from the OS and giving it back takes much of the time. This needs "
     "samples.",
     QUOTED(FAULT_PCT) "% of the time after warm-up, a third of it in page faults.",
     "The allocator hands large blocks back to the kernel, so each pass faults them in again. "
     "Make it keep them, or preload tcmalloc or jemalloc:\n  " KEEP_MEMORY,
     check_page_faults},
    {"cpu-contention",
     "The program waits for a CPU, because of other load or more threads than CPUs. This needs a "
     "log from run.",
     QUOTED(CONTENTION_PCT) "% of the time after warm-up, or more threads in the log's header than the "
     "program has CPUs.",
     "Use no more threads than there are free CPUs (OMP_NUM_THREADS), and stop other load.",
     check_cpu_contention},
    {"oversubscription",
     "Several threads or processes run the model at once, and with their teams they want more CPUs "
     "than the program has. A cgroup's quota counts. This needs a log from run.",
     "On average they want " QUOTED(OVERSUBSCRIBED) " times the CPUs. With samples, they also wait "
     "for one for " QUOTED(CONTENTION_PCT) "% of the time after warm-up.",
     "Divide the CPUs among the workers with OMP_NUM_THREADS, and use no more workers than CPUs.",
     check_oversubscription},
    {"straggler",
     "The other ranks of a job wait in communication for one of them. This needs samples.",
     "The median of the others waits longer than it does, by " QUOTED(STRAGGLER_PCT) "% of a step. It is a note when a few steps have most of that.",
     "Give the ranks equal work, equally fast data and CPUs of their own.", check_straggler},
    {"framework-overhead",
     "The interpreter and the framework's own code take much of the time. This needs samples.",
     QUOTED(FRAMEWORK_PCT) "% of the time after warm-up.",
     "The ops are too small to outweigh the cost of calling them. Use a larger batch, or let the "
     "framework compile the model.",
     check_framework_overhead},
    {"logging-cost", "Writing the log takes much of the time. This needs samples.",
     QUOTED(LOGGING_PCT) "% of the time after warm-up. It is a note.",
     "For the program's true speed, sample it without the log:\n  ONEDNN_VERBOSE=0 MKL_VERBOSE=0 "
     "dnnlens run -- YOUR COMMAND",
     check_logging_cost},
    {"reference-kernel",
     "Ops run in oneDNN's plain reference code. That of rnn, concat and sum is not slow, and does "
     "not count. On Arm, gemm:jit is such code.",
     QUOTED(REFERENCE_PCT) "% of the logged time after set-up.",
     "Find out why the fast kernels declined, with ONEDNN_VERBOSE=profile,dispatch (oneDNN 3.2 "
     "and later). The usual causes are a data type that the CPU lacks, an unusual layout, and a "
     "post-op. A newer oneDNN may have a fast kernel.",
     check_reference_kernel},
    {"fallback-kernel",
     "Ops run in a generic kernel that is not called ref: a simple or plain-layout one, a convolution "
     "through a GEMM, or attention that is not fused. It counts if it is slow, or the log has the "
     "refusal of a better one.",
     QUOTED(LOST_PCT) "% of the logged time after set-up.",
     "The usual causes are a plain layout, a data type and an attribute. This tries others, and quotes "
     "why the fast kernel declined:\n  dnnlens replay LOG",
     check_fallback_kernel},
    {"weights-repacked",
     "Weights are reordered again after warm-up. That is normal in training, and once at "
     "set-up.",
     QUOTED(REORDER_PCT) "% of the logged time after warm-up.",
     "Pack the weights once and keep them. With the oneDNN API, reorder them into the primitive's "
     "layout at load time.",
     check_weights_repacked},
    {"layout-ping-pong",
     "Activations are reordered, transposed or cast, and then back again, after warm-up. Or they "
     "are reordered into the layout of each convolution.",
     QUOTED(REORDER_PCT) "% of the logged time after warm-up.",
     "Keep activations in one layout from op to op: channels-last, or with the oneDNN API the "
     "layout that format_tag::any gives.",
     check_layout_ping_pong},
    {"data-movement",
     "Ops that only move or convert data take much of the time, and neither of the two rules before "
     "explains it. With samples, so can the framework's own copies.",
     QUOTED(MOVEMENT_PCT) "% of the logged time after warm-up, and " QUOTED(LOST_PCT) "% of all of it. "
     "Sampled copies make a note from " QUOTED(LOST_PCT) "%, and a warning from " QUOTED(MOVEMENT_PCT) "%.",
     "Let each op write the layout and the type that the next one reads. This lists the conversions "
     "by their purpose:\n  dnnlens ops --steady --by reorder,layout,dtype LOG",
     check_data_movement},
    {"creation-cost",
     "Creating primitives takes much of the time. This needs creations in the log: DNNL_VERBOSE=2.",
     "A note from " QUOTED(CREATION_NOTE_PCT) "% of creation and execution together, with at "
     "least " QUOTED(CREATION_NOTE_MS) " ms. A warning from " QUOTED(CREATION_WARNING_PCT) "% and "
     QUOTED(CREATION_WARNING_S) " s.",
     "Create primitives once and reuse them, or run one pass before timing or serving. A single "
     "creation that takes seconds is worth a bug report to oneDNN.",
     check_creation_cost},
    {"dynamic-shapes",
     "New shapes of the same op keep missing the primitive cache after warm-up. This needs "
     "DNNL_VERBOSE=2.",
     QUOTED(NEW_SHAPES) " new shapes of one op, or " QUOTED(NEW_SHAPES_WITHOUT_PASSES) " when "
     "nothing in the log repeats. A warning from " QUOTED(MISS_WARNING_PCT) "% of the logged time "
     "after warm-up.",
     "Pad or bucket the inputs to a few sizes, and run each size once at start-up. With the "
     "oneDNN API, matmul can take run-time dimensions.",
     check_dynamic_shapes},
    {"cache-thrash",
     "The same op misses the primitive cache again and again. This needs DNNL_VERBOSE=2.",
     QUOTED(REPEATED_MISSES) " misses of one op per process. A warning from "
     QUOTED(MISS_WARNING_PCT) "% of the logged time after warm-up.",
     "Check that ONEDNN_PRIMITIVE_CACHE_CAPACITY is not 0, and raise it above the number of "
     "distinct ops; its default is 1024. PyTorch has a second cache, sized by LRU_CACHE_CAPACITY.",
     check_cache_thrash},
    {"low-isa",
     "oneDNN or MKL is limited to instructions older than AVX2, or their matmul and convolution "
     "kernels use older ones than the CPU has.",
     "For kernels, " QUOTED(MISFIT_PCT) "% of the logged time after set-up.",
     "Unset ONEDNN_MAX_CPU_ISA and DNNL_MAX_CPU_ISA, and check that a virtual machine passes the "
     "CPU's features on (lscpu). For single kernels, ONEDNN_VERBOSE=profile,dispatch says why the "
     "wider one declined.",
     check_low_isa},
    {"dtype-without-hardware",
     "Matmuls or convolutions use bf16, f16, fp8 or int8 on a CPU without instructions for it; or "
     "the CPU has AMX and their kernels do not use it.",
     QUOTED(MISFIT_PCT) "% of the logged time after set-up. Native bf16 without AMX is a note.",
     "Time the model in f32 as well, and compare the two with `dnnlens diff`. Keep the narrow "
     "type only if it wins, or move to a CPU with these instructions.",
     check_dtype_without_hardware},
    {"slow-blas",
     "MKL runs its generic f32 kernels on a CPU with AVX-512, as it does on AMD's. They reach "
     "about half of oneDNN's speed. Products of under " QUOTED(SLOW_BLAS_ROWS) " rows do not "
     "count.",
     QUOTED(SLOW_BLAS_PCT) "% of the logged time after set-up. It is a note when the log does not "
     "show the CPU.",
     "Run these products in oneDNN. In PyTorch, bf16 does that, and changes the results slightly. "
     "To stay in f32, " TO_MKLDNN,
     check_slow_blas},
    {"warm-up",
     "First calls are much slower than later ones, so a mean over the whole run misleads.",
     "First calls of " QUOTED(WARM_UP_TIMES_MEDIAN) " times their op's median, whose excess is "
     QUOTED(WARM_UP_PCT) "% of the logged time.",
     "Run a pass or two before timing, and read `dnnlens ops --steady`.", check_warm_up},
    {"thread-overhead", "Tiny ops on many threads take longer than one thread would need.",
     QUOTED(MANY_THREADS) " threads, " QUOTED(TINY_US) " us, " QUOTED(TIMES_ONE_THREAD) " times "
     "the estimate for one slow thread, and " QUOTED(OVERHEAD_PCT) "% of the logged time after warm-up.",
     "Try fewer threads (OMP_NUM_THREADS=4, then 8), pinned to one socket, or a larger batch.",
     check_thread_overhead},
    {"unfused-eltwise",
     "An activation runs as its own pass over the result of a convolution or matmul, in inference.",
     QUOTED(UNFUSED_PCT) "% of the logged time after warm-up.",
     "Let the framework's graph optimizer fuse it (tf.function; torch.compile with "
     "TORCHINDUCTOR_FREEZING=1). With the oneDNN API, append it as a post-op.",
     check_unfused_eltwise},
    {"far-from-bound",
     "Ops take far longer than the machine allows. This needs a machine that matches the log; "
     "with a preset it is only a note. Cold caches alone can explain a smaller factor.",
     QUOTED(FAR_FROM_BOUND) " times the bound and " QUOTED(FAR_FROM_PREDICTION) " times the "
     "prediction, and " QUOTED(FAR_PCT) "% of the logged time after warm-up could be saved.",
     "Run the op alone with `dnnlens replay`, which also tries other layouts and types. If it is slow there too, `dnnlens export --to benchdnn` has a case for it: report "
     "that line to oneDNN. If not, look for other load, unpinned threads, or page faults on "
     "freshly allocated outputs.",
     check_far_from_bound},
    {"slow-op",
     "Ops lose time, and no other rule says why. Each is held against the same problem elsewhere in "
     "the log, against the log's other ops of its class, and against a modest device of the log's header.",
     QUOTED(TIMES_TWIN) ", " QUOTED(TIMES_PEERS) " and " QUOTED(TIMES_HARDWARE) " times those, or twice "
     "as much for an op with fewer than 3 calls; and " QUOTED(LOST_PCT) "% of the logged time after set-up could be saved.",
     "Run the op alone, which tells a slow kernel from a busy machine:\n  dnnlens replay LOG",
     check_slow_op},
    {"no-implementation",
     "Every kernel declined an op, the reference one too, and the op never ran. This needs "
     "ONEDNN_VERBOSE=dispatch or all.",
     "None. It is an error when nothing ran, else a warning.",
     "Use a data type that this CPU supports, such as f32, or a newer oneDNN.",
     check_no_implementation},
    {"library-errors", "oneDNN printed errors or warnings.",
     "None. Warnings alone, and the probe for a GPU, make a note.",
     "Read the messages. A framework that falls back after an error keeps running, but outside "
     "oneDNN.",
     check_library_errors},
};
// clang-format on

const size_t RULE_COUNT = COUNT_OF(RULES);

_Static_assert(COUNT_OF(RULES) <= 32, "DoctorOptions.ignored and Exam.warned have a bit per rule");

const Rule *rule_find(Slice id) {
    for (size_t i = 0; i < RULE_COUNT; i++) {
        if (slice_is(id, RULES[i].id))
            return &RULES[i];
    }
    return NULL;
}
