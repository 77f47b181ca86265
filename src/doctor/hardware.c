// Instructions that the CPU lacks, or has and does not use.
#include "doctor/checks.h"
#include "model/cost.h"

static bool is_cpu_product(const Op *op) {
    return op_is_product(op) && op->is.device == DEVICE_CPU && op->op_kind != KIND_PARTITION;
}

// MKL's banner names the widest instructions that it will use.
static void check_mkl_isa(Exam *exam) {
    const char *banner = trace_header(exam->trace, HEADER_MKL_ISA);
    IsaLevel used = isa_from_header(banner).level;
    if (used != ISA_SSE && used != ISA_AVX && !(used == ISA_AVX2 && exam->isa.level == ISA_AVX512))
        return;
    Suspects narrow = {0};
    FOR_EACH_OP (op, exam->trace) {
        if (op->source == SOURCE_MKL)
            suspects_add(&narrow, op, exam_working(exam, op->id));
    }
    if (!exam_blame(exam, SEVERITY_WARNING, &narrow, exam->working, MISFIT_PCT,
                    FORMATTED("is in MKL, which uses no more than %s",
                              used == ISA_SSE ? "SSE" : isa_level_name(used))))
        return;
    CITE(exam, "MKL's banner says: %s", banner);
    exam_cite_suspects(exam, &narrow);
    ADVISE(exam, "Unset MKL_ENABLE_INSTRUCTIONS and MKL_CBWR, and check that a virtual machine "
                 "passes the CPU's features on (lscpu).");
}

void check_low_isa(Exam *exam) {
    Isa cpu = exam->isa;
    bool capped = cpu.level == ISA_SSE || cpu.level == ISA_AVX;
    IsaLevel wanted = isa_is_x86(cpu.level) ? cpu.level : ISA_AVX2;
    Suspects narrow = {0};
    FOR_EACH_OP (op, exam->trace) {
        IsaLevel used = op->is.isa.level;
        bool below = isa_is_x86(used) && used < wanted;
        // oneDNN has its f32 matrix-vector kernel for AVX2 only, since memory limits it.
        below &=
            !(used == ISA_AVX2 && op->op_class == CLASS_MATMUL &&
              op->tensors->src->family == TYPE_F32 && (op->problem.m == 1 || op->problem.n == 1));
        if (is_cpu_product(op) && !op->is.blas && (capped || below))
            suspects_add(&narrow, op, exam_working(exam, op->id));
    }
    if (!exam_blame(exam, SEVERITY_WARNING, &narrow, exam->working, MISFIT_PCT,
                    FORMATTED(capped ? "is in kernels limited to %s, which has no FMA"
                                     : "is in kernels for an older ISA than %s",
                              isa_level_name(wanted)))) {
        check_mkl_isa(exam);
        return;
    }
    exam_cite_isa(exam);
    exam_cite_suspects(exam, &narrow);
}

typedef enum {
    FITS,
    BF16_EMULATED,
    F16_EMULATED,
    FP8_EMULATED,
    INT8_WITHOUT_VNNI,
    AMX_UNUSED,
    BF16_WITHOUT_AMX,
    MISFIT_COUNT
} Misfit;

static Misfit misfit_of(const Op *op, Isa cpu) {
    TypeFamily type = op->tensors->src->family;
    Isa kernel = op->is.isa;
    bool bf16 = type == TYPE_BF16;
    bool int8 = type == TYPE_INT8;
    if (cpu.level == ISA_UNKNOWN) {
        // Without a header, only a kernel's own name can tell.
        return int8 && kernel.level != ISA_AVX512 && isa_is_x86(kernel.level) && !kernel.vnni
                   ? INT8_WITHOUT_VNNI
               : bf16 && kernel.bf16 && !kernel.amx ? AMX_UNUSED
                                                    : FITS;
    }
    if (!isa_is_x86(cpu.level))
        return FITS;
    Support support = isa_support(cpu, type);
    // AMX works on tiles of 16 rows, and has no depthwise form.
    if (support == SUPPORT_TILE)
        return kernel.level != ISA_UNKNOWN && !kernel.amx && op->problem.m >= 16 &&
                       op->problem.n >= 16
                   ? AMX_UNUSED
                   : FITS;
    if (bf16)
        return support == SUPPORT_VECTOR ? BF16_WITHOUT_AMX : BF16_EMULATED;
    return support != SUPPORT_EMULATED ? FITS
           : int8                      ? INT8_WITHOUT_VNNI
           : type == TYPE_F16          ? F16_EMULATED
                                       : FP8_EMULATED;
}

static void cite_f32_twin(const Exam *exam, const Op *op) {
    const Trace *trace = exam->trace;
    FOR_EACH_OP (twin, trace) {
        if (twin->kind == op->kind && twin->direction == op->direction &&
            twin->problem.identity == op->problem.identity &&
            twin->tensors->src->family == TYPE_F32 && trace_op_logged(trace, twin->id).calls &&
            trace_op_logged(trace, op->id).calls) {
            CITE(exam, "the same problem takes %s in f32 and %s in %s",
                 DURATION(sketch_median(&trace->totals.items[twin->id].time)),
                 DURATION(sketch_median(&trace->totals.items[op->id].time)),
                 op->tensors->src->type);
            return;
        }
    }
}

// PyTorch keeps a narrow type out of oneDNN where the CPU lacks it, and multiplies with plain
// loops.
static bool report_emulation_outside_log(Exam *exam) {
    const Breakdown *work = exam_sampled(exam);
    const WallRow *top = NULL;
    double ns = 0;
    for (size_t i = 0; work && i < work->rows.count; i++) {
        const WallRow *row = &work->rows.items[i];
        if (row->wall_class == CLASS_MATMUL && row->name &&
            strstr(row->name, "16_dot_with_fp32_arith")) {
            top = top ? top : row;
            ns += row->ns;
        }
    }
    Suspects modules = {0};
    FOR_EACH_OP (op, exam->trace) {
        const char *library = work ? work->module_library : NULL;
        if (op->source == SOURCE_MODULE && op->tensors->src->bits == 16 &&
            op->problem.m >= SLOW_BLAS_ROWS && library && string_is(library, "PyTorch"))
            suspects_add(&modules, op, exam_steady(exam, op->id));
    }
    ns += (double)modules.all.ns;
    if (!work || !(ns >= SHARE(SLOW_BLAS_PCT) * work->ns))
        return false;
    exam_report(
        exam, SEVERITY_WARNING, ns,
        "%s of the time after warm-up multiplies 16-bit floats in PyTorch's own loops, as it "
        "does on a CPU with no arithmetic for them",
        stake_label(ns, fmin(1, ns / work->ns)).text);
    if (top)
        CITE(exam, "the samples show %s", top->name);
    exam_cite_suspects(exam, &modules);
    return true;
}

void check_dtype_without_hardware(Exam *exam) {
    static const char *const titles[MISFIT_COUNT] = {
        [BF16_EMULATED] = "bf16 on a CPU with no bf16 arithmetic",
        [F16_EMULATED] = "f16 on a CPU with no f16 instructions",
        [FP8_EMULATED] = "fp8 on a CPU with no fp8 arithmetic",
        [INT8_WITHOUT_VNNI] = "int8 without VNNI, which gains little over f32",
        [AMX_UNUSED] = "narrow types, in kernels that do not use AMX",
        [BF16_WITHOUT_AMX] = "bf16 in AVX-512's own instructions, without AMX",
    };
    Isa cpu = exam->isa;
    if (report_emulation_outside_log(exam))
        return;
    Suspects by_misfit[MISFIT_COUNT] = {0};
    Misfit worst = BF16_EMULATED;
    FOR_EACH_OP (op, exam->trace) {
        Misfit misfit = is_cpu_product(op) ? misfit_of(op, cpu) : FITS;
        if (misfit == FITS)
            continue;
        suspects_add(&by_misfit[misfit], op, exam_working(exam, op->id));
        worst = by_misfit[misfit].all.ns > by_misfit[worst].all.ns ? misfit : worst;
    }
    const Suspects *ops = &by_misfit[worst];
    bool may_be_fine = worst == BF16_WITHOUT_AMX || (worst == AMX_UNUSED && !cpu.amx);
    if (!ops->items[0].op ||
        !exam_blame(exam, may_be_fine ? SEVERITY_NOTE : SEVERITY_WARNING, ops, exam->working,
                    MISFIT_PCT, FORMATTED("is %s", titles[worst])))
        return;
    exam_cite_isa(exam);
    exam_cite_suspects(exam, ops);
    cite_f32_twin(exam, ops->items[0].op);
    if (worst == AMX_UNUSED && cpu.amx)
        ADVISE(exam, "The CPU has AMX. ONEDNN_VERBOSE=profile,dispatch (oneDNN 3.2 and "
                     "later) says why its kernels declined.");
    else if (may_be_fine)
        ADVISE(exam, "Nothing needs to change: these kernels multiply bf16 natively, "
                     "and beat f32. Only AMX would be faster still.");
}

// MKL's banner names no ISA on a CPU that is not Intel's, and its kernels then stop at AVX2.
void check_slow_blas(Exam *exam) {
    const char *kernels = trace_header(exam->trace, HEADER_MKL_ISA);
    const Recording *recording = trace_recording(exam->trace);
    double bits = exam->isa.level != ISA_UNKNOWN ? exam->isa.vector_bits
                  : recording && recording->settings.vector_bits > 0
                      ? recording->settings.vector_bits
                      : NAN;
    if (!kernels || isa_from_header(kernels).level != ISA_UNKNOWN || bits < 512)
        return;
    Suspects slow = {0};
    FOR_EACH_OP (op, exam->trace) {
        if (op->source == SOURCE_MKL && is_cpu_product(op) &&
            op->tensors->src->family == TYPE_F32 && op->problem.m >= SLOW_BLAS_ROWS &&
            op->problem.n >= SLOW_BLAS_ROWS)
            suspects_add(&slow, op, exam_working(exam, op->id));
    }
    if (!exam_blame(exam, isnan(bits) ? SEVERITY_NOTE : SEVERITY_WARNING, &slow, exam->working,
                    SLOW_BLAS_PCT, "is in MKL's generic f32 kernels, which "))
        return;
    text_add(&exam->finding->title, isnan(bits)
                                        ? "is slow if the CPU has AVX-512; this log cannot tell"
                                        : "use half of this CPU's vector width");
    exam->finding->ns /= 2;
    CITE(exam, "MKL's banner names no instruction set, as on AMD's CPUs: %s processors", kernels);
    exam_cite_isa(exam);
    exam_cite_suspects(exam, &slow);
}

AmxUse measure_amx_use(const Exam *exam) {
    Isa cpu = exam->isa;
    AmxUse use = {0};
    FOR_EACH_OP (op, exam->trace) {
        // An op that only set-up or warm-up has, as when a model is quantized, is no part of the
        // job.
        if (!is_cpu_product(op) || exam_only_at_first(exam, op->id))
            continue;
        Isa kernel = op->is.isa;
        bool plain_f32 = op->tensors->src->bits >= 32 && !op->is.may_round;
        // MKL and oneDNN's GEMM choose their instructions without naming them.
        bool ruled_out = kernel.level != ISA_UNKNOWN || (cpu.level != ISA_UNKNOWN && !cpu.amx) ||
                         plain_f32 || op->is.reference;
        double ns = (double)trace_op_usage(exam->trace, op->id).ns;
        *(kernel.amx ? &use.with : ruled_out ? &use.without : &use.unknown) += ns;
        TypeFamily type = op->tensors->src->family;
        if (cpu.amx && !kernel.amx &&
            (type == TYPE_F32 ? plain_f32 : type == TYPE_F16 && !cpu.tile_f16))
            use.in_other_type[type] += ns;
    }
    return use;
}
