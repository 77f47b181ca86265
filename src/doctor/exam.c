#include "doctor/exam.h"

#include "doctor/thresholds.h"

void suspects_add(Suspects *suspects, const Op *op, Tally tally) {
    if (!tally.calls)
        return;
    tally_add(&suspects->all, tally);
    suspects->ops++;
    suspects->count += suspects->count < SUSPECTS_NAMED;
    for (size_t rank = suspects->count;
         rank-- > 0 && (!suspects->items[rank].op || tally.ns > suspects->items[rank].tally.ns);) {
        if (rank + 1 < SUSPECTS_NAMED)
            suspects->items[rank + 1] = suspects->items[rank];
        suspects->items[rank].op = op;
        suspects->items[rank].tally = tally;
    }
}

void exam_report(Exam *exam, Severity severity, double ns, const char *title, ...) {
    ARRAY_PUSH(exam->diagnosis->findings,
               (Finding){exam->rule, severity, .ns = ns, .hidden_flops_per_layer = NAN});
    exam->finding = ARRAY_END(exam->diagnosis->findings) - 1;
    va_list arguments;
    va_start(arguments, title);
    text_vprintf(&exam->finding->title, title, arguments);
    va_end(arguments);
}

bool exam_blame(Exam *exam, Severity severity, const Suspects *suspects, Whole whole,
                double least_pct, const char *what) {
    if (whole_share(whole, suspects->all.ns) < SHARE(least_pct))
        return false;
    double ns = fmin((double)suspects->all.ns, whole.ns); // nested calls can add up to more
    exam_report(exam, severity, ns, "%s of %s %s", stake_label(ns, ratio(ns, whole.logged)).text,
                whole.name, what);
    return true;
}

void add_line(Text *text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    text_separate(text, "\n");
    text_vprintf(text, format, arguments);
    va_end(arguments);
}

const char *exam_where(const Exam *exam, const Op *op) {
    const Trace *trace = exam->trace;
    const OpUsage *usage = &exam->usage->ops[op->id];
    Spot spot = usage->steady_spot;
    spot = spot.line ? spot : trace->totals.items[op->id].first_seen;
    Label where = trace_where(trace, spot.line || op->id >= trace->creations.count
                                         ? spot
                                         : trace->creations.items[op->id].first_seen);
    bool in_module = usage->module && *usage->module;
    return profile_text(exam->profile, "%s%s%s%s", where.text, in_module ? ", in " : "",
                        in_module ? usage->module : "",
                        in_module && usage->has_other_modules ? " and elsewhere" : "");
}

// What the tables show for calls whose stalls `tally` leaves out.
static int64_t with_stalls(const Exam *exam, size_t op, Tally tally) {
    return tally.ns == exam_steady(exam, op).ns    ? exam->usage->ops[op].steady.total
           : tally.ns == exam_working(exam, op).ns ? exam_after_setup(exam, op).ns
                                                   : tally.ns;
}

void exam_cite_suspects(const Exam *exam, const Suspects *suspects) {
    FOR_EACH (suspect, *suspects) {
        const Op *op = suspect->op;
        const char *detail = op->op_class == CLASS_REORDER && !op->is.generic ? "" : op->impl;
        int64_t logged = with_stalls(exam, op->id, suspect->tally);
        CITE(exam, "%s: %s (%s%s%s), %s in %s%s", exam_where(exam, op), op_label(op).text, detail,
             *detail && *op->tensors->types ? ", " : "", op->tensors->types,
             COUNTED(suspect->tally.calls, "time"), DURATION(suspect->tally.ns),
             logged > suspect->tally.ns ? FORMATTED(", or %s with stalls", DURATION(logged)) : "");
    }
    if (suspects->ops > SUSPECTS_NAMED)
        CITE(exam, "and %s", COUNTED(suspects->ops - SUSPECTS_NAMED, "more op"));
}

void exam_cite_isa(const Exam *exam) {
    if (trace_header(exam->trace, HEADER_ISA))
        CITE(exam, "the header's ISA is: %s", trace_header(exam->trace, HEADER_ISA));
}

double exam_working_ns(const Exam *exam) {
    const Breakdown *work = exam_sampled(exam);
    return work && work->samples >= FEWEST_SAMPLES ? work->ns : NAN;
}

bool exam_logged_all(const Exam *exam) {
    const Recording *recording = trace_recording(exam->trace);
    return recording && setting_logs_calls(recording->settings.onednn_setting) &&
           setting_logs_calls(recording->settings.mkl_setting);
}

Tally exam_without_stalls(Tally tally, const Sketch *times) {
    double usual = times->count >= 3 ? sketch_median(times) * (double)tally.calls : INFINITY;
    return (Tally){tally.calls, (double)tally.ns > 1.5 * usual ? (int64_t)usual : tally.ns};
}

Tally exam_steady(const Exam *exam, size_t op) {
    const Sketch *steady = &exam->usage->ops[op].steady;
    return exam_without_stalls((Tally){steady->count, steady->total}, steady);
}

bool exam_only_at_first(const Exam *exam, size_t op) {
    return exam->steady.ns > 0 && !exam_steady(exam, op).calls;
}

Tally exam_after_setup(const Exam *exam, size_t op) {
    Tally all = trace_op_usage(exam->trace, op);
    Tally setup = usage_setup(exam->usage, trace_op(exam->trace, op));
    return (Tally){all.calls - setup.calls, all.ns - setup.ns};
}

Tally exam_working(const Exam *exam, size_t op) {
    return exam_without_stalls(exam_after_setup(exam, op), &exam->trace->totals.items[op].time);
}

double whole_share(Whole whole, int64_t ns) {
    // Calls nested in a partition can come from parallel threads, and add up to more than it.
    return fmin(1, or_zero(ratio((double)ns, whole.ns)));
}

Label stake_label(double ns, double share) {
    return label_printf("%s (%s)", DURATION(ns), PERCENT(share));
}

bool exam_warns_of(const Exam *exam, const char *ids) {
    for (size_t i = 0; i < RULE_COUNT; i++) {
        if (exam->warned >> i & 1 && slice_is_one_of(slice_of(RULES[i].id), ids))
            return true;
    }
    return false;
}
