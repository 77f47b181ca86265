#include "report/predict.h"

#include <sys/param.h>

#include "model/rates.h"
#include "model/variant.h"
#include "report/findings.h"
#include "report/machine.h"
#include "report/overview.h"

enum { SCREENFUL = 20, FAR_AHEAD = 2 };

#define OPS(COLUMN)                                                                                \
    COLUMN(kind, "KIND", TEXT, ALWAYS, one->op->kind)                                              \
    COLUMN(alg, "", TEXT, HIDDEN, one->op->alg)                                                    \
    COLUMN(class, "", TEXT, HIDDEN, class_name(one->op_class))                                     \
    COLUMN(impl, "", TEXT, HIDDEN, one->op->impl)                                                  \
    COLUMN(shape, "SHAPE", TEXT, ALWAYS, one->op->shape)                                           \
    COLUMN(calls, "CALLS", COUNT, 3, one->calls)                                                   \
    COLUMN(measured_ms, "MEASURED", MS, ALWAYS, one->measured)                                     \
    COLUMN(bound_ms, "BOUND", MS, 8, one->estimate.bound)                                          \
    COLUMN(predicted_ms, "PREDICTED", MS, ALWAYS, one->estimate.predicted)                         \
    COLUMN(times_bound, "x BOUND", NUMBER, 2, one->times_bound)                                    \
    COLUMN(limit, "LIMIT", TEXT, 6, limit_name(one->estimate.limit))                               \
    COLUMN(gain_ms, "COULD SAVE", MS, 7, one->gain)                                                \
    COLUMN(phase, "", TEXT, HIDDEN, one->steady ? "steady" : "other")                              \
    COLUMN(dtype, "", TEXT, HIDDEN, one->op->tensors->types)                                       \
    COLUMN(gflops, "GFLOP/s", NUMBER, HIDDEN, one->gflops)                                         \
    COLUMN(flops_per_byte, "", NUMBER, HIDDEN, one->flops_per_byte)                                \
    COLUMN(layout, "", TEXT, HIDDEN, one->op->tensors->layouts)

static void fill_op(const void *context, size_t index, Row *row) {
    const Prediction *prediction = context;
    const OpPrediction *one = &prediction->ops.items[index];
    OPS(FILL_COLUMN)
    row_show(row, true, "kind", op_name(one->op));
    row_show(row, true, "shape", op_short_shape(one->op));
    row_blank(row, prediction->varied, "times_bound");
    row_blank(row, prediction->varied, "gain_ms");
}

Table predicted_ops_table(const Prediction *prediction, size_t most) {
    return TABLE(OPS, MIN(most, prediction->ops.count), fill_op, prediction);
}

#define SUMS(COLUMN)                                                                               \
    COLUMN(part, "PART, IN ms", LABEL, ALWAYS, name)                                               \
    COLUMN(measured_ms, "MEASURED", MS, ALWAYS, sum->measured)                                     \
    COLUMN(bound_ms, "BOUND", MS, ALWAYS, sum->bound)                                              \
    COLUMN(predicted_ms, "PREDICTED", MS, ALWAYS, sum->predicted)                                  \
    COLUMN(limit, "LIMIT", TEXT, 4, limit_name(predicted_sum_limit(sum)))                          \
    COLUMN(gain_ms, "COULD SAVE", MS, 6, sum->gain)                                                \
    COLUMN(unmodelled_ms, "NO MODEL", MS, 5, sum->unmodelled)                                      \
    COLUMN(unlogged_ms, "UNLOGGED", MS, 5, sum->unlogged)                                          \
    COLUMN(wall_ms, "WALL", MS, 7, sum->wall)                                                      \
    COLUMN(module, "MODULE", TEXT, 2, module)

static void fill_sum(const void *context, size_t index, Row *row) {
    const PredictReport *report = context;
    const Prediction *prediction = report->prediction;
    bool is_layer = index < prediction->stack_count;
    const PredictedSum *sum = is_layer ? &prediction->layers[index] : &prediction->pass;
    Label name = !is_layer
                     ? label_printf(prediction->pattern ? "a pass" : "all calls after warm-up")
                 : prediction->stack_count > 1 ? label_printf("a layer of stack %zu", index)
                                               : (Label){"a layer"};
    const char *module =
        is_layer ? report->profile->main->main->outline->stacks.items[index].name : NULL;
    SUMS(FILL_COLUMN)
    row_blank(row, !module, "module");
    if (!is_layer && prediction->pattern && report->profile->main->patterns.count > 1)
        row_show(row, true, "part", label_printf("a pass of %s", prediction->pattern->name));
    row_blank(row, sum->unmodelled == 0, "unmodelled_ms");
}

#define INFERRED(COLUMN)                                                                           \
    COLUMN(role, "INFERRED MATMUL", TEXT, ALWAYS, matmul->role)                                    \
    COLUMN(shape, "SHAPE", TEXT, 5, matmul->op->shape)                                             \
    COLUMN(bound_ms, "BOUND", MS, 6, report->hidden.matmuls[index].bound)                          \
    COLUMN(predicted_ms, "PREDICTED", MS, ALWAYS, report->hidden.matmuls[index].predicted)         \
    COLUMN(gap_predicted_ms, "ALL IN ITS GAP", MS, ALWAYS, report->hidden.gaps[matmul->gap])       \
    COLUMN(gap_ms, "MEASURED GAP", MS, ALWAYS,                                                     \
           hidden->gap_count ? hidden->gaps[matmul->gap].ns : NAN)

static void fill_hidden(const void *context, size_t index, Row *row) {
    const PredictReport *report = context;
    const Hidden *hidden = &report->diagnosis->hidden;
    const HiddenMatmul *matmul = &hidden->matmuls[index];
    bool ends_gap = index + 1 == hidden->count || matmul[1].gap != matmul->gap;
    INFERRED(FILL_COLUMN)
    row_blank(row, !ends_gap, "gap_predicted_ms");
    row_blank(row, !ends_gap, "gap_ms");
}

// A machine that is called measured may not have been for the type of the products.
static void print_unmeasured(Page *page, const PredictReport *report) {
    const Machine *machine = report->machine;
    if (machine->origin != ORIGIN_MEASURED || !report->baseline)
        return;
    TypeFamily type = report->what_if && report->what_if->type_changes
                          ? report->what_if->scenario.type
                          : report->baseline->type;
    const double *peak =
        &machine->roofline.peak[type == TYPE_INT8 ? PRECISION_INT8 : PRECISION_BF16];
    if ((type == TYPE_INT8 || type == TYPE_BF16) &&
        machine->from_table & machine_field_bit(machine, peak))
        page_text(
            page,
            "The bounds%s of products in %s rest on a peak rate from a table, not a measured one.",
            rates_cover(machine, type) ? "" : " and predictions", dtype_name(type));
}

static void print_caveats(Page *page, const PredictReport *report) {
    const Machine *machine = report->machine;
    page_text(page, "Machine: %s.", machine_label(machine).text);
    if (machine->was_busy)
        page_text(
            page,
            "It was busy with other work while it was measured, so its bounds and predictions can "
            "be far too long. Run `dnnlens calibrate` again when it is quiet.");
    else if (report->baseline && report->baseline->machine->origin == ORIGIN_MEASURED &&
             baseline_lead(report->baseline) > FAR_AHEAD)
        page_text(page,
                  "The log's ops ran %s times as fast as this machine predicts, so its bounds and "
                  "predictions cannot be trusted. Run `dnnlens calibrate` where the log ran, while "
                  "nothing else does.",
                  NUMBER(baseline_lead(report->baseline)));
    print_unmeasured(page, report);
    if (machine->origin == ORIGIN_GUESSED)
        page_text(page, "This is rough: a header gives no clock, bandwidth or FMA width. Run "
                        "`dnnlens calibrate` on the log's machine, choose a preset with --machine, "
                        "or use `dnnlens calibrate --from-log`.");
    Source blas = report->baseline ? report->baseline->blas : SOURCE_ONEDNN;
    if (blas && blas != machine->blas && machine->type == MACHINE_ROOFLINE &&
        machine->origin != ORIGIN_FITTED)
        page_text(page,
                  "%s was not timed%s, so its products are predicted as oneDNN's. What they gain "
                  "from threads or a batch can be far from that. To time them, use `dnnlens "
                  "calibrate --blas` with PyTorch's libtorch_cpu.so, or with the BLAS itself.",
                  blas == SOURCE_OTHER_BLAS ? "This log's BLAS" : source_title(blas),
                  machine->blas
                      ? FORMATTED(" on this machine, only %s", source_title(machine->blas))
                      : "");
    if (report->is_fit)
        page_text(
            page,
            "This is a fit, not a prediction: the machine's figures come from this very log.");
    if (machine->type != MACHINE_ROOFLINE)
        page_text(page,
                  "Bounds and predictions are what these ops would take there, at %g bytes per "
                  "element. Measured times are the log's.",
                  machine->element_bytes);
    if (report->prediction->weights_level == LEVEL_DRAM)
        page_text(page, "The weights do not fit in the caches together, so the predictions read "
                        "them from DRAM. A bound is that of the op alone, with warm weights.");
    else if (report->prediction->weights_level == LEVEL_L3 &&
             predicted_sum_limit(&report->prediction->pass) == LIMIT_MEMORY)
        page_text(page,
                  "The predictions read the weights from the L3 cache. If other programs or "
                  "virtual machines share it, products of a few rows take longer%s.",
                  report->what_if && report->what_if->type_changes
                      ? ", and another type can gain nothing, or even lose"
                      : "");
}

void predict_print(Page *page, const PredictReport *report) {
    const Prediction *prediction = report->prediction;
    bool for_people = page_is_for_people(page);
    size_t most = report->top ? report->top : for_people ? SCREENFUL : SIZE_MAX;
    size_t listed = 0;
    while (listed < prediction->ops.count && listed < most &&
           (!for_people || report->top || prediction->ops.items[listed].steady))
        listed++;
    Table ops = predicted_ops_table(prediction, listed);
    Table sums = TABLE(SUMS, prediction->stack_count + 1, fill_sum, report);
    Table hidden = TABLE(INFERRED, report->diagnosis->hidden.count, fill_hidden, report);
    if (page->format == FORMAT_JSON) {
        cJSON *document = overview_json(report->profile->trace);
        cJSON_AddItemToObject(document, "machine", machine_json(report->machine));
        json_add_flag(document, "rough", report->machine->origin == ORIGIN_GUESSED);
        json_add_flag(document, "fit", report->is_fit);
        json_add_text(document, "pattern", prediction->pattern ? prediction->pattern->name : NULL);
        json_add_table(document, "sums", sums);
        json_add_table(document, "inferred_matmuls", hidden);
        if (report->what_if)
            forecast_json(document, report->baseline, report->what_if);
        suggestions_json(document, report->suggestions, report->suggestion_count);
        findings_json(document, report->diagnosis);
        json_write_with_rows(page->out, document, ops, NULL);
        return;
    }
    print_caveats(page, report);
    if (for_people && report->what_if)
        forecast_print(page, report->baseline, report->what_if);
    if (for_people && !prediction->varied) {
        table_print(page, sums);
        page_text(page, "MEASURED sums the medians of the logged ops, and a pass's UNLOGGED is a "
                        "mean. WALL is the median of the whole, as in dnnlens layers.");
    }
    page_gap(page);
    page_text(
        page, "%s",
        prediction->varied
            ? "Times are ms per call. SHAPE and MEASURED are as logged, and the bound and the "
              "prediction are after the change."
        : report->what_if
            ? "Times are median ms per call. MEASURED is as logged, and is compared with the bound "
              "and the prediction after the change. COULD SAVE is over all calls after warm-up."
            : "Times are median ms per call. COULD SAVE is over all calls "
              "after warm-up, if each took the predicted "
              "time.");
    table_print(page, ops);
    if (listed < prediction->ops.count)
        page_text(page, "and %s; --top all shows them",
                  COUNTED(prediction->ops.count - listed, "more op"));
    if (for_people && hidden.row_count) {
        page_heading(page, INK_BOLD, "Matmuls that the log lacks",
                     "inferred from its shapes; ms per layer");
        table_print(page, hidden);
    }
    FOR_EACH (finding, report->diagnosis->findings) {
        if (string_is(finding->rule->id, "far-from-bound"))
            finding_print(page, finding);
    }
    if (for_people && report->baseline && !report->what_if)
        suggestions_print(page, report->baseline, report->suggestions, report->suggestion_count);
}
