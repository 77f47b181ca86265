#include "doctor/exam.h"

void suspects_add(Suspects *suspects, const Op *op, Tally tally) {
    if (!tally.calls)
        return;
    tally_add(&suspects->all, tally);
    suspects->ops++;
    for (size_t rank = SUSPECTS_NAMED;
         rank-- > 0 && (!suspects->worst[rank].op || tally.ns > suspects->worst[rank].tally.ns);) {
        if (rank + 1 < SUSPECTS_NAMED)
            suspects->worst[rank + 1] = suspects->worst[rank];
        suspects->worst[rank].op = op;
        suspects->worst[rank].tally = tally;
    }
}

Finding *exam_report(Exam *exam, Severity severity, double ns, const char *title, ...) {
    ARRAY_PUSH(exam->diagnosis->findings, (Finding){.rule = exam->rule,
                                                    .severity = severity,
                                                    .ns = ns,
                                                    .hidden_flops_per_layer = NAN});
    Finding *finding = &exam->diagnosis->findings.items[exam->diagnosis->findings.count - 1];
    va_list arguments;
    va_start(arguments, title);
    text_vprintf(&finding->title, title, arguments);
    va_end(arguments);
    return finding;
}

void finding_evidence(Finding *finding, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    text_separate(&finding->evidence, "\n");
    text_vprintf(&finding->evidence, format, arguments);
    va_end(arguments);
}

void finding_remedy(Finding *finding, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    text_separate(&finding->remedy, "\n");
    text_vprintf(&finding->remedy, format, arguments);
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

void finding_name_suspects(Finding *finding, const Exam *exam, const Suspects *suspects) {
    for (size_t rank = 0; rank < SUSPECTS_NAMED && suspects->worst[rank].op; rank++) {
        const Op *op = suspects->worst[rank].op;
        Tally tally = suspects->worst[rank].tally;
        const char *detail = op->op_class == CLASS_REORDER ? op->tensors->layouts : op->impl;
        finding_evidence(finding, "%s: %s (%s%s%s), %s in %s", exam_where(exam, op),
                         op_label(op).text, detail, *detail && *op->tensors->types ? ", " : "",
                         op->tensors->types, COUNTED(tally.calls, "time"), DURATION(tally.ns));
    }
    if (suspects->ops > SUSPECTS_NAMED)
        finding_evidence(finding, "and %s", COUNTED(suspects->ops - SUSPECTS_NAMED, "more op"));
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

Tally exam_working(const Exam *exam, size_t op) {
    Tally all = trace_op_usage(exam->trace, op);
    Tally setup = usage_setup(exam->usage, trace_op(exam->trace, op));
    return exam_without_stalls((Tally){all.calls - setup.calls, all.ns - setup.ns},
                               &exam->trace->totals.items[op].time);
}

double exam_steady_share(const Exam *exam, int64_t ns) {
    int64_t steady = 0;
    for (size_t op = 0; op < trace_op_count(exam->trace); op++)
        steady += exam_steady(exam, op).ns;
    return fmin(1, or_zero(ratio((double)ns, (double)steady)));
}

double exam_working_share(const Exam *exam, int64_t ns) {
    int64_t working = 0;
    for (size_t op = 0; op < trace_op_count(exam->trace); op++)
        working += exam_working(exam, op).ns - exam->trace->totals.items[op].nested.ns;
    // Calls nested in a partition can come from parallel threads, and add up to more than it.
    return fmin(1, or_zero(ratio((double)ns, (double)working)));
}

Label stake_label(double ns, double share) {
    return label_printf("%s (%s)", DURATION(ns), PERCENT(share));
}
