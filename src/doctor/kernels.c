// Kernels that are used badly, or far from the machine's bound.
#include "analysis/predict/prediction.h"
#include "doctor/checks.h"
#include "model/cost.h"
#include "model/rates.h"

static const double SLOW_THREAD_GFLOPS = 10;
static const double SLOW_THREAD_GBPS = 5;

void check_thread_overhead(Exam *exam) {
    double threads = trace_team_size(exam->trace);
    Suspects tiny = {0};
    double slow = 0;
    for (size_t id = 0; threads >= MANY_THREADS && id < trace_op_count(exam->trace); id++) {
        const Op *op = trace_op(exam->trace, id);
        const Sketch *time = &exam->usage->ops[id].steady;
        bool threaded = !op->is.blas && op->source != SOURCE_MODULE &&
                        op->is.device == DEVICE_CPU && !op->is.reference &&
                        op->op_kind != KIND_GEMM_API;
        // Ten FLOPs per element allow for an exp.
        double alone = op_flops(op) * (op_is_product(op) ? 1 : 10) / SLOW_THREAD_GFLOPS +
                       op_bytes(op) / SLOW_THREAD_GBPS;
        if (threaded && time->count >= 3 && alone < 5 * TINY_US * 1e3 &&
            sketch_median(time) > fmax(TINY_US * 1e3, TIMES_ONE_THREAD * alone)) {
            suspects_add(&tiny, op, exam_steady(exam, id));
            slow += (double)time->total - alone * (double)time->count;
        }
    }
    if (!exam_blame(exam, SEVERITY_WARNING, &tiny, exam->steady, OVERHEAD_PCT,
                    FORMATTED("is in ops too small for %.0f threads", threads)))
        return;
    exam->finding->ns = slow;
    exam_cite_suspects(exam, &tiny);
    CITE(exam, "estimated: one slow thread would need %s for all of them",
         DURATION((double)tiny.all.ns - slow));
}

void check_unfused_eltwise(Exam *exam) {
    Suspects unfused = {0};
    for (size_t id = 0; !exam->usage->trains && id < trace_op_count(exam->trace); id++)
        suspects_add(
            &unfused, trace_op(exam->trace, id),
            exam_without_stalls(exam->usage->ops[id].fusable, &exam->usage->ops[id].steady));
    const Op *worst = unfused.items[0].op;
    if (!worst || !exam_blame(exam, SEVERITY_WARNING, &unfused, exam->steady, UNFUSED_PCT,
                              "is in activations that could be fused"))
        return;
    exam_cite_suspects(exam, &unfused);
    CITE(exam, "the first of these works on the result of %s",
         op_label(exam->usage->ops[worst->id].producer).text);
}

void check_far_from_bound(Exam *exam) {
    const Machine *machine = exam->options->machine;
    if (!machine)
        return;
    AUTO(prediction_free)
    Prediction prediction = prediction_new(exam->profile, exam->usage, machine, (Variation){0});
    Suspects far = {0};
    const OpPrediction *worst = NULL;
    FOR_EACH (row, prediction.ops) {
        // The rules about layouts have the reorders.
        if (row->steady && row->calls >= 3 && !row->op->is.helper &&
            row->measured >= FAR_FROM_BOUND * row->estimate.bound &&
            row->measured >= FAR_FROM_PREDICTION * row->estimate.predicted) {
            suspects_add(&far, row->op, (Tally){row->calls, (int64_t)row->gain});
            worst = worst ? worst : row;
        }
    }
    bool nominal = machine->origin == ORIGIN_PRESET;
    if (worst && exam_blame(exam, nominal ? SEVERITY_NOTE : SEVERITY_WARNING, &far, exam->steady,
                            FAR_PCT, "could be saved in ops far from what the machine can do")) {
        CITE(exam, "%s: %s takes %s, against a bound of %s and a prediction of %s",
             exam_where(exam, worst->op), op_label(worst->op).text, DURATION(worst->measured),
             DURATION(worst->estimate.bound), DURATION(worst->estimate.predicted));
        if (rates_want_blas(worst->op) && worst->op_class != CLASS_ATTENTION)
            ADVISE(exam,
                   "%s ran it, so try the same product in oneDNN, as with bf16. Look too for other "
                   "load, unpinned threads, or page faults on freshly allocated outputs.",
                   source_title(worst->op->source));
        if (nominal)
            CITE(exam, "the bound is a preset's; `dnnlens calibrate` measures it");
        if (far.ops > 1)
            CITE(exam, "and %s; `dnnlens predict` lists them",
                 COUNTED((double)far.ops - 1, "more op"));
    }
}
