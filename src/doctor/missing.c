// Classes of op that the model must have and the log does not.
#include "doctor/causes.h"
#include "doctor/checks.h"

#define OWN_RULES                                                                                  \
    (1U << CLASS_MATMUL | 1U << CLASS_CONVOLUTION | 1U << CLASS_SOFTMAX | 1U << CLASS_NORM |       \
     1U << CLASS_ACTIVATION)

static bool is_expected(const Exam *exam, OpClass op_class) {
    return exam->options->expected >> op_class & 1;
}

static bool is_absent(const Exam *exam, OpClass op_class, bool family_has_it) {
    return !exam->contents->has[op_class] &&
           (is_expected(exam, op_class) || (family_has_it && trace_has_calls(exam->trace)));
}

static double steady_gaps(const Exam *exam) {
    return isnan(trace_elapsed(exam->trace)) ? NAN : (double)exam->usage->steady_gaps;
}

static void cite_family(Finding *finding, const Exam *exam, OpClass op_class) {
    const Contents *contents = exam->contents;
    if (is_expected(exam, op_class))
        finding_evidence(finding, "--expect names %s, and none of the log's %s is one",
                         class_name(op_class), COUNTED(trace_logged(exam->trace).calls, "call"));
    else if (contents->witness)
        finding_evidence(finding, "%s: %s shows a %s", exam_where(exam, contents->witness),
                         op_label(contents->witness).text, family_name(contents->family));
    else
        finding_evidence(finding, "--config describes a transformer");
}

static void report_absence(Exam *exam, OpClass op_class, Absence absence, Severity severity,
                           double ns) {
    Finding *finding = exam_report(exam, severity, ns, "no %s is in the log", class_name(op_class));
    cite_family(finding, exam, op_class);
    if (!prove_absence(finding, exam, op_class) && !explain_absence(finding, exam, absence))
        finding->severity = SEVERITY_WARNING;
    if (is_expected(exam, op_class))
        finding->severity = SEVERITY_ERROR;
    finding->is_normal = finding->severity == SEVERITY_NOTE;
}

static void cite_sizes(Finding *finding, const Exam *exam) {
    const Hidden *hidden = &exam->diagnosis->hidden;
    finding_evidence(
        finding, "%s: %s shows transformer layers of %s%s, width %.0f%s and feed-forward %.0f%s",
        exam_where(exam, hidden->source), op_label(hidden->source).text,
        hidden->batch > 1 ? FORMATTED("%.0f x ", hidden->batch) : "",
        COUNTED(hidden->tokens, "token"), hidden->width,
        hidden->width_assumed
            ? " (assumed: a quarter of the feed-forward; --config gives the real one)"
            : "",
        hidden->feed_forward,
        hidden->feed_forward_assumed
            ? " (assumed: four times the width; --config gives the real one)"
            : "");
    double rate = hidden_implied_rate(hidden);
    finding_evidence(
        finding, "inferred: each layer%s needs %s GFLOP in %zu matmuls%s%s",
        hidden->sizes_vary ? " of this size" : "", NUMBER(hidden->flops_per_layer / 1e9),
        hidden->count, hidden->sequence_assumed ? ", if all rows are one sequence" : "",
        isnan(rate) ? ""
                    : FORMATTED(", which would fill its gaps at about %s GFLOP/s", NUMBER(rate)));
    for (size_t gap = 0; hidden->gap_count > 1 && gap < hidden->gap_count; gap++) {
        const HiddenGap *place = &hidden->gaps[gap];
        Text roles = {0};
        hidden_describe_gap(hidden, gap, &roles);
        finding_evidence(finding, "inferred: the %s before %s holds %s: %s GFLOP at %s GFLOP/s",
                         DURATION(place->ns),
                         place->before ? op_name(place->before).text : "the next call",
                         text_string(&roles), NUMBER(place->flops / 1e9),
                         NUMBER(ratio(place->flops, place->ns)));
        text_free(&roles);
    }
    finding->hidden_flops_per_layer = hidden->flops_per_layer;
}

static void report_missing_linears(Exam *exam) {
    double gaps = steady_gaps(exam);
    bool partly = exam->contents->has[CLASS_MATMUL];
    Finding *finding = exam_report(
        exam, is_expected(exam, CLASS_MATMUL) ? SEVERITY_ERROR : SEVERITY_WARNING, gaps, "%s",
        partly ? "attention is logged, but no Linear layer"
               : "no matmul or inner product is in the log");
    if (gaps > 0 && !exam->options->wall)
        text_printf(&finding->title, ", and %s of the steady time is unlogged",
                    stake_label(gaps, gaps / (double)exam->usage->steady_wall).text);
    if (exam->diagnosis->hidden.count)
        cite_sizes(finding, exam);
    else
        cite_family(finding, exam, CLASS_MATMUL);
    if (!prove_absence(finding, exam, CLASS_MATMUL))
        explain_absence(finding, exam, ABSENT_LINEAR);
}

void check_missing_matmul(Exam *exam) {
    const Contents *contents = exam->contents;
    const Breakdown *work = exam_sampled(exam);
    bool transformer = contents->family == FAMILY_TRANSFORMER && trace_has_calls(exam->trace);
    if (transformer && !contents->has_linear) {
        report_missing_linears(exam);
    } else if (is_absent(exam, CLASS_MATMUL, false)) {
        report_absence(exam, CLASS_MATMUL, ABSENT_LINEAR, SEVERITY_ERROR, NAN);
    } else if (work && trace_has_calls(exam->trace) &&
               work->unlogged[CLASS_MATMUL] >= SHARE(SAMPLED_MATMUL_PCT) * work->ns) {
        prove_absence(exam_report(exam, SEVERITY_WARNING, NAN, "%s",
                                  contents->has[CLASS_MATMUL] ? "some matmuls are not in the log"
                                                              : "no matmul is in the log"),
                      exam, CLASS_MATMUL);
    } else if (transformer && !contents->has_attention_products && !contents->has_mkl) {
        Finding *finding =
            exam_report(exam, SEVERITY_NOTE, NAN,
                        "the Linear layers are logged, but not attention's two products");
        cite_family(finding, exam, CLASS_COUNT);
        if (!prove_absence(finding, exam, CLASS_ATTENTION))
            explain_absence(finding, exam, ABSENT_ATTENTION);
    }
}

void check_missing_convolution(Exam *exam) {
    if (is_absent(exam, CLASS_CONVOLUTION, exam->contents->family == FAMILY_CNN))
        report_absence(exam, CLASS_CONVOLUTION, ABSENT_CONVOLUTION, SEVERITY_WARNING,
                       steady_gaps(exam));
}

void check_missing_softmax(Exam *exam) {
    if (is_absent(exam, CLASS_SOFTMAX, exam->contents->family == FAMILY_TRANSFORMER))
        report_absence(exam, CLASS_SOFTMAX, ABSENT_SOFTMAX, SEVERITY_NOTE, NAN);
}

void check_missing_norm(Exam *exam) {
    if (is_absent(exam, CLASS_NORM, exam->contents->family == FAMILY_TRANSFORMER))
        report_absence(exam, CLASS_NORM, ABSENT_NORM, SEVERITY_NOTE, NAN);
}

// A lone op, or a benchmark's few, is no model that must have activations.
void check_missing_activation(Exam *exam) {
    const Pattern *pattern = exam->profile->main->main;
    Family family = exam->contents->family;
    bool is_model = family == FAMILY_TRANSFORMER ||
                    ((family == FAMILY_CNN || family == FAMILY_MLP) && pattern &&
                     pattern->outline->slots.count + pattern->outline->layers.count >= 3);
    if (is_absent(exam, CLASS_ACTIVATION, is_model))
        report_absence(exam, CLASS_ACTIVATION, ABSENT_ACTIVATION, SEVERITY_NOTE, NAN);
}

void check_missing_class(Exam *exam) {
    for (OpClass op_class = 0; op_class < CLASS_COUNT; op_class++) {
        if (!(OWN_RULES >> op_class & 1) && is_absent(exam, op_class, false))
            report_absence(exam, op_class, ABSENT_OTHER, SEVERITY_ERROR, NAN);
    }
}
