// Classes of op that the model must have and the log does not.
#include "doctor/causes.h"
#include "doctor/checks.h"

static bool is_expected(const Exam *exam, OpClass op_class) {
    return exam->options->expected >> op_class & 1;
}

static bool is_absent(const Exam *exam, OpClass op_class) {
    const Outline *outline = exam->profile->main->main->outline;
    Family family = exam->contents->family;
    bool transformer = family == FAMILY_TRANSFORMER;
    // A lone op, or a benchmark's few, is no model that must have activations.
    bool is_model = transformer || ((family == FAMILY_CNN || family == FAMILY_MLP) &&
                                    outline->slots.count + outline->layers.count >= 3);
    const bool family_has[CLASS_COUNT] = {[CLASS_CONVOLUTION] = family == FAMILY_CNN,
                                          [CLASS_SOFTMAX] = transformer,
                                          [CLASS_NORM] = transformer,
                                          [CLASS_ACTIVATION] = is_model};
    return !exam->contents->has[op_class] &&
           (is_expected(exam, op_class) || (family_has[op_class] && trace_has_calls(exam->trace)));
}

static double steady_gaps(const Exam *exam) {
    return isnan(trace_elapsed(exam->trace)) ? NAN : (double)exam->usage->steady_gaps;
}

static void cite_family(const Exam *exam, OpClass op_class) {
    const Contents *contents = exam->contents;
    if (is_expected(exam, op_class))
        CITE(exam, "--expect names %s, and none of the log's %s is one", class_name(op_class),
             COUNTED(trace_logged(exam->trace).calls, "call"));
    else if (contents->witness)
        CITE(exam, "%s: %s shows a %s", exam_where(exam, contents->witness),
             op_label(contents->witness).text, family_name(contents->family));
    else
        CITE(exam, "--config describes a transformer");
}

static void report_absence(Exam *exam, OpClass op_class, OpClass explained_as) {
    bool convolution = op_class == CLASS_CONVOLUTION;
    exam_report(exam, SEVERITY_ERROR, convolution ? steady_gaps(exam) : NAN, "no %s is in the log",
                class_name(op_class));
    cite_family(exam, op_class);
    bool usual = prove_absence(exam, op_class) || explain_absence(exam, explained_as);
    if (!is_expected(exam, op_class))
        exam->finding->severity = usual && !convolution ? SEVERITY_NOTE : SEVERITY_WARNING;
    exam->finding->is_normal = exam->finding->severity == SEVERITY_NOTE;
}

static void cite_sizes(const Exam *exam) {
    const Hidden *hidden = &exam->diagnosis->hidden;
    CITE(exam, "%s: %s shows transformer layers of %s%s, width %.0f%s and feed-forward %.0f%s",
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
    CITE(exam, "inferred: each layer%s needs %s GFLOP in %zu matmuls%s%s",
         hidden->sizes_vary ? " of this size" : "", NUMBER(hidden->flops_per_layer / 1e9),
         hidden->count, hidden->sequence_assumed ? ", if all rows are one sequence" : "",
         isnan(rate) ? ""
                     : FORMATTED(", which would fill its gaps at about %s GFLOP/s", NUMBER(rate)));
    for (size_t gap = 0; hidden->gap_count > 1 && gap < hidden->gap_count; gap++) {
        const HiddenGap *place = &hidden->gaps[gap];
        AutoText roles = {0};
        hidden_describe_gap(hidden, gap, &roles);
        CITE(exam, "inferred: the %s before %s holds %s: %s GFLOP at %s GFLOP/s",
             DURATION(place->ns), place->before ? op_name(place->before).text : "the next call",
             text_string(&roles), NUMBER(place->flops / 1e9),
             NUMBER(ratio(place->flops, place->ns)));
    }
    exam->finding->hidden_flops_per_layer = hidden->flops_per_layer;
}

static void report_missing_linears(Exam *exam) {
    double gaps = steady_gaps(exam);
    bool partly = exam->contents->has[CLASS_MATMUL];
    exam_report(exam, is_expected(exam, CLASS_MATMUL) ? SEVERITY_ERROR : SEVERITY_WARNING, gaps,
                "%s",
                partly ? "attention is logged, but no Linear layer"
                       : "no matmul or inner product is in the log");
    if (gaps > 0 && !exam->options->wall)
        text_printf(&exam->finding->title, ", and %s of the time after warm-up is unlogged",
                    stake_label(gaps, gaps / (double)exam->usage->steady_wall).text);
    if (exam->diagnosis->hidden.count)
        cite_sizes(exam);
    else
        cite_family(exam, CLASS_MATMUL);
    if (!prove_absence(exam, CLASS_MATMUL))
        explain_absence(exam, CLASS_MATMUL);
}

// Returns whether much of the product time is in calls that only `run` has timed.
static bool report_recorded_products(Exam *exam) {
    Suspects by_source[SOURCE_COUNT] = {0};
    Source chief = SOURCE_MODULE;
    int64_t all = 0;
    FOR_EACH_OP (op, exam->trace) {
        Tally tally = op->op_class == CLASS_MATMUL ? exam_working(exam, op->id) : (Tally){0};
        all += tally.ns;
        if (!source_has_log(op->source))
            suspects_add(&by_source[op->source], op, tally);
        chief = by_source[op->source].all.ns > by_source[chief].all.ns ? op->source : chief;
    }
    const Suspects *products = &by_source[chief];
    if (!products->ops || (double)products->all.ns < SHARE(SAMPLED_MATMUL_PCT) * (double)all)
        return false;
    const Breakdown *work = exam_sampled(exam);
    const char *library = chief != SOURCE_MODULE         ? source_title(chief)
                          : work && work->module_library ? work->module_library
                                                         : "the framework's own kernels";
    exam_report(exam, SEVERITY_NOTE, NAN,
                "%s of the matmul time was in %s, so oneDNN's log lacks it; dnnlens %s",
                PERCENT(ratio((double)products->all.ns, (double)all)), library,
                chief == SOURCE_MODULE ? "timed the modules instead"
                                       : "recorded those calls itself");
    exam_cite_suspects(exam, products);
    ADVISE(exam, "%s",
           chief == SOURCE_MODULE
               ? "Nothing is lost. Each such op has its module's shapes, and the whole time of its "
                 "call, "
                 "which includes any conversion of the input."
               : "Nothing is lost. The program gives its products to that library, which has no "
                 "log of its "
                 "own, so they are missing from a log that is piped into dnnlens.");
    return true;
}

void check_missing_matmul(Exam *exam) {
    const Contents *contents = exam->contents;
    const Breakdown *work = exam_sampled(exam);
    bool transformer = contents->family == FAMILY_TRANSFORMER && trace_has_calls(exam->trace);
    if (transformer && !contents->has_linear) {
        report_missing_linears(exam);
    } else if (is_absent(exam, CLASS_MATMUL)) {
        report_absence(exam, CLASS_MATMUL, CLASS_MATMUL);
    } else if (work && trace_has_calls(exam->trace) &&
               work->unlogged[CLASS_MATMUL] >= SHARE(SAMPLED_MATMUL_PCT) * work->ns) {
        exam_report(exam, SEVERITY_WARNING, NAN, "%s in the log",
                    contents->has[CLASS_MATMUL] ? "some matmuls are not" : "no matmul is");
        prove_absence(exam, CLASS_MATMUL);
    } else if (report_recorded_products(exam)) {
        return;
    } else if (transformer && !contents->has_attention_products && !contents->blas_op) {
        exam_report(exam, SEVERITY_NOTE, NAN,
                    "the Linear layers are logged, but not attention's two products");
        cite_family(exam, CLASS_COUNT);
        if (!prove_absence(exam, CLASS_ATTENTION))
            explain_absence(exam, CLASS_ATTENTION);
    }
}

// A class goes by the rule that is named after it, if there is one.
void check_missing_class(Exam *exam) {
    for (OpClass op_class = 0; op_class < CLASS_COUNT; op_class++) {
        const Rule *own = rule_find(slice_of(FORMATTED("missing-%s", class_name(op_class))));
        if (exam->rule == (own ? own : rule_find(slice_of("missing-class"))) &&
            is_absent(exam, op_class))
            report_absence(exam, op_class, own ? op_class : CLASS_OTHER);
    }
}
