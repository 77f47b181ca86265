// Kernels that are slow, or used badly.
#include "analysis/predict/prediction.h"
#include "doctor/checks.h"
#include "model/cost.h"

static const double SLOW_THREAD_GFLOPS = 10;
static const double SLOW_THREAD_GBPS = 5;

enum { REASONS_NAMED = 4 };

static void cite_refusals(Finding *finding, const Trace *trace, const Op *op) {
    size_t named = 0;
    for (size_t i = trace->messages.count; i-- > 0 && named < REASONS_NAMED;) {
        // The kernels are tried from the best down, so the last to decline came nearest.
        const Message *message = &trace->messages.items[i];
        if (message->type == MESSAGE_DISPATCH && message->shape == op->shape &&
            string_is(message->subject, op->kind) && !impl_has(message->impl, "ref")) {
            finding_evidence(finding, "%s: %s declined: %s",
                             trace_where(trace, message->first_seen).text, message->impl,
                             message->text);
            named++;
        }
    }
    if (named)
        finding_remedy(finding,
                       "Remove the reason that the fast kernels give: most often by another data "
                       "type, layout or post-op. A newer oneDNN may have a fast kernel.");
}

void check_reference_kernel(Exam *exam) {
    Suspects slow = {0};
    IsaLevel isa = isa_from_header(trace_header(exam->trace, HEADER_ISA)).level;
    for (size_t id = 0; id < trace_op_count(exam->trace); id++) {
        Traits is = trace_op(exam->trace, id)->is;
        if (is.reference || (is.plain_gemm && (isa == ISA_NEON || isa == ISA_SVE)))
            suspects_add(&slow, trace_op(exam->trace, id), exam_working(exam, id));
    }
    double share = exam_working_share(exam, slow.all.ns);
    if (!slow.worst[0].op || share < SHARE(REFERENCE_PCT))
        return;
    Finding *finding =
        exam_report(exam, SEVERITY_WARNING, (double)slow.all.ns,
                    "%s of the logged time after set-up is in unoptimized reference kernels",
                    stake_label((double)slow.all.ns, share).text);
    finding_name_suspects(finding, exam, &slow);
    const Op *worst = slow.worst[0].op;
    if (!worst->is.reference)
        finding_remedy(finding, "oneDNN's own GEMM has fast code for x86 only. Use a build with "
                                "the Arm Compute Library, and a type that it has on this CPU; "
                                "ONEDNN_VERBOSE=profile,dispatch says why its kernels declined.");
    if (worst->op_kind == KIND_MATMUL && worst->problem.bias > 0 &&
        worst->problem.bias != worst->problem.n)
        finding_remedy(finding,
                       "Its bias is not one value per column, which the fast kernels of oneDNN 1.x "
                       "decline. Add it as a binary post-op, or use a newer oneDNN.");
    cite_refusals(finding, exam->trace, worst);
}

void check_thread_overhead(Exam *exam) {
    double threads = trace_team_size(exam->trace);
    Suspects tiny = {0};
    double slow = 0;
    for (size_t id = 0; threads >= MANY_THREADS && id < trace_op_count(exam->trace); id++) {
        const Op *op = trace_op(exam->trace, id);
        const Sketch *time = &exam->usage->ops[id].steady;
        bool threaded = !op->is.blas && op->is.device == DEVICE_CPU && !op->is.reference &&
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
    double share = exam_steady_share(exam, tiny.all.ns);
    if (share < SHARE(OVERHEAD_PCT))
        return;
    Finding *finding =
        exam_report(exam, SEVERITY_WARNING, slow,
                    "%s of the steady logged time is in ops too small for %.0f threads",
                    stake_label((double)tiny.all.ns, share).text, threads);
    finding_name_suspects(finding, exam, &tiny);
    finding_evidence(finding, "estimated: one slow thread would need %s for all of them",
                     DURATION((double)tiny.all.ns - slow));
}

void check_unfused_eltwise(Exam *exam) {
    Suspects unfused = {0};
    for (size_t id = 0; !exam->contents->has_backward && id < trace_op_count(exam->trace); id++)
        suspects_add(
            &unfused, trace_op(exam->trace, id),
            exam_without_stalls(exam->usage->ops[id].fusable, &exam->usage->ops[id].steady));
    double share = exam_steady_share(exam, unfused.all.ns);
    if (!unfused.worst[0].op || share < SHARE(UNFUSED_PCT))
        return;
    Finding *finding =
        exam_report(exam, SEVERITY_WARNING, (double)unfused.all.ns,
                    "%s of the steady logged time is in activations that could be fused",
                    stake_label((double)unfused.all.ns, share).text);
    finding_name_suspects(finding, exam, &unfused);
    finding_evidence(finding, "the first of these works on the result of %s",
                     op_label(exam->usage->ops[unfused.worst[0].op->id].producer).text);
}

void check_far_from_bound(Exam *exam) {
    const Machine *machine = exam->options->machine;
    if (!machine)
        return;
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
    double share = exam_steady_share(exam, far.all.ns);
    if (worst && share >= SHARE(FAR_PCT)) {
        bool nominal = machine->origin == ORIGIN_PRESET;
        Finding *finding = exam_report(
            exam, nominal ? SEVERITY_NOTE : SEVERITY_WARNING, (double)far.all.ns,
            "%s of the steady logged time could be won in ops far from what the machine can do",
            stake_label((double)far.all.ns, share).text);
        finding_evidence(finding, "%s: %s takes %s, against a bound of %s and a prediction of %s",
                         exam_where(exam, worst->op), op_label(worst->op).text,
                         DURATION(worst->measured), DURATION(worst->estimate.bound),
                         DURATION(worst->estimate.predicted));
        if (worst->op->is.blas)
            finding_remedy(
                finding,
                "MKL ran it, so try the same product in oneDNN, as with bf16. Look too for other "
                "load, unpinned threads, or page faults on freshly allocated outputs.");
        if (nominal)
            finding_evidence(finding, "the bound is a preset's; `dnnlens calibrate` measures it");
        if (far.ops > 1)
            finding_evidence(finding, "and %s; `dnnlens predict` lists them",
                             COUNTED((double)far.ops - 1, "more op"));
    }
    prediction_free(&prediction);
}
