// Ops that lose time: in kernels that are known to be generic, or for no known reason.
#include "analysis/differences.h"
#include "doctor/checks.h"
#include "model/cost.h"
#include "profile/reorders.h"

enum { REASONS_NAMED = 4, FEWEST_ELEMENTS = 4096 };

// The kernels are tried from the best down, so the last to decline came nearest. Many refusals name
// no op, and then only those of its kind straight before its first line can be about it.
static bool is_refusal_of(const Exam *exam, const Message *message, const Op *op) {
    if (message->type != MESSAGE_DISPATCH || impl_has(message->impl, "ref") ||
        strstr(message->text, "unsupported isa"))
        return false;
    if (op->op_kind == KIND_PARTITION)
        return !kind_is_known(slice_of(message->subject)) &&
               !string_is(message->subject, "compile");
    if (*message->shape || !string_is(message->subject, op->kind))
        return message->shape == op->shape && string_is(message->subject, op->kind);
    uint64_t line = exam->trace->totals.items[op->id].first_seen.line;
    FOR_EACH_OP (other, exam->trace) {
        uint64_t others = exam->trace->totals.items[other->id].first_seen.line;
        if (other->kind == op->kind && others > message->first_seen.line && others < line)
            return false;
    }
    return message->first_seen.line < line;
}

static bool cite_refusals(const Exam *exam, const Op *op) {
    const Trace *trace = exam->trace;
    size_t named = 0;
    for (size_t i = trace->messages.count; i-- > 0 && named < REASONS_NAMED;) {
        const Message *message = &trace->messages.items[i];
        if (!is_refusal_of(exam, message, op))
            continue;
        CITE(exam, "%s: %s declined: %s", trace_where(trace, message->first_seen).text,
             *message->impl                  ? message->impl
             : op->op_kind == KIND_PARTITION ? message->subject
                                             : "a kernel",
             message->text);
        named++;
    }
    if (named)
        ADVISE(exam, "Remove the reason that the fast kernels give: most often by another data "
                     "type, layout or post-op. A newer oneDNN may have a fast kernel.");
    return named;
}

static void cite_loss(const Exam *exam, const Op *op) {
    const OpLoss *loss = &exam->diagnosis->losses.ops[op->id];
    if (!loss->against)
        return;
    AutoText text = {0};
    text_printf(&text, "a call of %s takes %s, %s times as long as ", op_label(op).text,
                DURATION(loss->usual), NUMBER(loss->usual / loss->expected));
    if (loss->against == AGAINST_TWIN) {
        text_printf(&text, "the same problem at %s", exam_where(exam, loss->twin));
        const char *lead = ", which has";
        for (Difference difference = 0; difference < DIFFERENCE_COUNT; difference++) {
            if (!ops_differ_in(difference, op, loss->twin))
                continue;
            text_printf(&text, "%s %s (%s, not %s)", lead, difference_name(difference),
                        difference_value(difference, loss->twin).text,
                        difference_value(difference, op).text);
            lead = " and";
        }
    } else {
        text_add(&text, loss->against == AGAINST_PEERS
                            ? FORMATTED("it would at the pace of the log's other %s ops",
                                        class_name(op->op_class))
                            : FORMATTED("a good kernel needs on a modest %s",
                                        op->is.device == DEVICE_GPU ? "GPU" : "CPU of this kind"));
    }
    CITE(exam, "%s%s", text.data,
         loss->calls == 1 ? ". It ran only once, so some of that may be warm-up" : "");
}

static bool is_reference(const Exam *exam, const Op *op) {
    return op->is.reference ||
           (op->is.plain_gemm && (exam->isa.level == ISA_NEON || exam->isa.level == ISA_SVE));
}

// Lines without their time still name their kernels.
static void report_untimed(Exam *exam, bool (*is_suspect)(const Exam *, const Op *),
                           const char *what) {
    size_t named = 0;
    FOR_EACH (sighting, exam->trace->untimed_ops) {
        const Op *op = trace_op(exam->trace, sighting->op);
        if (!is_suspect(exam, op) || trace_has_calls(exam->trace) || named++ >= SUSPECTS_NAMED)
            continue;
        if (!exam->finding)
            exam_report(exam, SEVERITY_WARNING, NAN,
                        "ops run in %s; without their times, this log cannot tell what that costs",
                        what);
        CITE(exam, "%s: %s (%s, %s)", trace_where(exam->trace, sighting->spot).text,
             op_label(op).text, op->impl, op->tensors->types);
    }
}

// Returns the costliest of the suspects, or NULL if they take less than `least_pct`.
static const Op *blame_kernels(Exam *exam, bool (*is_suspect)(const Exam *, const Op *),
                               double least_pct, const char *what) {
    Suspects slow = {0};
    FOR_EACH_OP (op, exam->trace) {
        if (is_suspect(exam, op))
            suspects_add(&slow, op, exam_working(exam, op->id));
    }
    const Op *worst = slow.items[0].op;
    if (!worst || !exam_blame(exam, SEVERITY_WARNING, &slow, exam->working, least_pct, what))
        return NULL;
    exam_cite_suspects(exam, &slow);
    cite_loss(exam, worst);
    return worst;
}

void check_reference_kernel(Exam *exam) {
    report_untimed(exam, is_reference, "unoptimized reference kernels");
    const Op *worst =
        blame_kernels(exam, is_reference, REFERENCE_PCT, "is in unoptimized reference kernels");
    if (!worst)
        return;
    if (!worst->is.reference)
        ADVISE(exam, "oneDNN's own GEMM has fast code for x86 only. Use a build with "
                     "the Arm Compute Library, and a type that it has on this CPU; "
                     "ONEDNN_VERBOSE=profile,dispatch says why its kernels declined.");
    if (worst->op_kind == KIND_MATMUL && worst->problem.bias > 0 &&
        worst->problem.bias != worst->problem.n)
        ADVISE(exam, "Its bias is not one value per column, which the fast kernels of oneDNN 1.x "
                     "decline. Add it as a binary post-op, or use a newer oneDNN.");
    cite_refusals(exam, worst);
}

static bool is_generic(const Exam *exam, const Op *op) {
    return op->is.generic && !is_reference(exam, op);
}

static bool was_refused(const Exam *exam, const Op *op) {
    FOR_EACH (message, exam->trace->messages) {
        if ((*message->shape || op->op_kind == KIND_PARTITION) && is_refusal_of(exam, message, op))
            return true;
    }
    return false;
}

// Weights that are packed on their first use cost the passes after warm-up nothing.
static bool packs_only_at_first(const Exam *exam, const Op *op) {
    return exam->profile->purposes[op->id] == REORDER_WEIGHTS && exam_only_at_first(exam, op->id);
}

// A generic kernel can be good enough, so it must also be slow, or have a known better one.
static bool falls_back(const Exam *exam, const Op *op) {
    const OpLoss *loss = &exam->diagnosis->losses.ops[op->id];
    bool is_too_small =
        loss_may_be_warm_up(loss) && op->problem.known && op->problem.src < FEWEST_ELEMENTS;
    return is_generic(exam, op) && loss->calls && !is_too_small && !packs_only_at_first(exam, op) &&
           (loss->against ||
            (op->op_class == CLASS_CONVOLUTION && op->tensors->src->layout == LAYOUT_PLAIN &&
             loss->usual > loss->nominal) ||
            (!(loss->usual < loss->nominal) &&
             whole_share(exam->working, exam_working(exam, op->id).ns) >= SHARE(1) &&
             was_refused(exam, op)));
}

void check_fallback_kernel(Exam *exam) {
    report_untimed(exam, is_generic, "generic kernels");
    const Op *worst =
        blame_kernels(exam, falls_back, LOST_PCT,
                      "is in generic kernels, which oneDNN uses when its fast ones decline");
    if (!worst)
        return;
    if (worst->problem.rank >= 4 && worst->tensors->src->layout == LAYOUT_PLAIN &&
        !worst->is.helper && worst->op_class != CLASS_MATMUL && !was_refused(exam, worst))
        ADVISE(exam,
               tensor_was_left_to_library(worst->tensors->src)
                   ? "oneDNN was free to choose a layout and still kept %s, so the cause is more "
                     "likely the op's groups, dilation or sizes. "
                     "This quotes why the fast kernel declined, and measures what channels-last "
                     "would gain or lose:\n  dnnlens replay LOG"
                   : "Its input has the plain layout %s, which most fast kernels decline. This "
                     "measures whether channels-last helps, or leaving the layout to oneDNN:\n  "
                     "dnnlens replay LOG",
               worst->tensors->src->tag);
    if (!cite_refusals(exam, worst) && !exam->finding->remedy.length &&
        worst->is.device == DEVICE_GPU)
        ADVISE(exam, "ONEDNN_VERBOSE=profile,dispatch (oneDNN 3.2 and later) says why the fast "
                     "kernels declined.");
}

static bool is_explained(const Exam *exam, const Op *op, const OpLoss *loss) {
    return is_reference(exam, op) || falls_back(exam, op) || packs_only_at_first(exam, op) ||
           (op_is_product(op) && exam_warns_of(exam, "dtype-without-hardware low-isa")) ||
           (op->is.helper && exam_warns_of(exam, "weights-repacked layout-ping-pong")) ||
           (loss->against != AGAINST_TWIN &&
            exam_warns_of(
                exam,
                "cpu-contention oversubscription thread-overhead page-faults far-from-bound"));
}

void check_slow_op(Exam *exam) {
    Suspects slow = {0};
    FOR_EACH_OP (op, exam->trace) {
        const OpLoss *loss = &exam->diagnosis->losses.ops[op->id];
        if (loss->against && !is_explained(exam, op, loss))
            suspects_add(&slow, op, loss_tally(loss));
    }
    const Op *worst = slow.items[0].op;
    if (!worst || !exam_blame(exam, SEVERITY_WARNING, &slow, exam->working, LOST_PCT,
                              "is lost in ops that are far slower than they should be"))
        return;
    if (loss_may_be_warm_up(&exam->diagnosis->losses.ops[worst->id])) {
        exam->finding->severity = SEVERITY_NOTE;
        text_add(&exam->finding->title, ", unless that is warm-up");
    }
    FOR_EACH (suspect, slow) {
        CITE(exam, "%s: %s runs in %s, with %s in %s", exam_where(exam, suspect->op),
             op_name(suspect->op).text, suspect->op->impl,
             *suspect->op->tensors->types ? suspect->op->tensors->types : "its data",
             suspect->op->tensors->layouts);
        cite_loss(exam, suspect->op);
    }
    if (slow.ops > SUSPECTS_NAMED)
        CITE(exam, "and %s", COUNTED(slow.ops - SUSPECTS_NAMED, "more op"));
    if (exam->diagnosis->losses.ops[worst->id].against == AGAINST_TWIN)
        ADVISE(exam, "Give the slow op the layout and type of the fast one, since those usually "
                     "decide the kernel.");
    else if (!cite_refusals(exam, worst))
        ADVISE(exam, "This log does not show the cause.");
    ADVISE(exam, worst->is.device == DEVICE_GPU
                     ? "This writes a case that runs the op alone in benchdnn, for a report to "
                       "oneDNN:\n  dnnlens export --to benchdnn LOG"
                     : "This runs the op alone, which tells a slow kernel from a busy machine, and "
                       "tries other layouts and types:\n  dnnlens replay LOG");
}
