#include "report/predict.h"

#include <sys/param.h>

#include "report/findings.h"
#include "report/forecast.h"
#include "report/machine.h"
#include "report/overview.h"

enum { SCREENFUL = 20 };

enum {
    COL_KIND,
    COL_ALG,
    COL_CLASS,
    COL_IMPL,
    COL_SHAPE,
    COL_CALLS,
    COL_MEASURED,
    COL_BOUND,
    COL_PREDICTED,
    COL_RATIO,
    COL_LIMIT,
    COL_GAIN,
    COL_STEADY,
    COL_DTYPE,
    COL_GFLOPS,
    COL_INTENSITY
};

static const Column OP_COLUMNS[] = {
    {"kind", "KIND", CELL_TEXT, ALWAYS, NULL},
    {"alg", "", CELL_TEXT, HIDDEN, NULL},
    {"class", "", CELL_TEXT, HIDDEN, NULL},
    {"impl", "", CELL_TEXT, HIDDEN, NULL},
    {"shape", "SHAPE", CELL_TEXT, ALWAYS, NULL},
    {"calls", "CALLS", CELL_COUNT, 3, NULL},
    {"measured_ms", "MEASURED", CELL_MS, ALWAYS, NULL},
    {"bound_ms", "BOUND", CELL_MS, 8, NULL},
    {"predicted_ms", "PREDICTED", CELL_MS, ALWAYS, NULL},
    {"times_bound", "x BOUND", CELL_NUMBER, 2, NULL},
    {"limit", "LIMIT", CELL_TEXT, 6, NULL},
    {"gain_ms", "TO WIN", CELL_MS, 7, NULL},
    {"phase", "", CELL_TEXT, HIDDEN, NULL},
    {"dtype", "", CELL_TEXT, HIDDEN, NULL},
    {"gflops", "", CELL_NUMBER, HIDDEN, NULL},
    {"flops_per_byte", "", CELL_NUMBER, HIDDEN, NULL},
};

static void fill_op(const void *context, size_t index, Row *row) {
    const OpPrediction *one = &((const Prediction *)context)->ops.items[index];
    row_text(row, COL_KIND, one->op->kind);
    row_text(row, COL_SHAPE, one->op->shape);
    if (row->for_people) {
        row_label(row, COL_KIND, op_name(one->op));
        row_label(row, COL_SHAPE, op_short_shape(one->op));
    }
    row_text(row, COL_CLASS, class_name(one->op_class));
    row_text(row, COL_ALG, one->op->alg);
    row_text(row, COL_IMPL, one->op->impl);
    row_number(row, COL_CALLS, (double)one->calls);
    row_number(row, COL_MEASURED, one->measured);
    row_number(row, COL_BOUND, one->estimate.bound);
    row_number(row, COL_PREDICTED, one->estimate.predicted);
    bool varied = ((const Prediction *)context)->varied;
    row_number(row, COL_RATIO, one->times_bound);
    row_text(row, COL_DTYPE, one->op->tensors->types);
    row_number(row, COL_GFLOPS, one->gflops);
    row_number(row, COL_INTENSITY, one->flops_per_byte);
    row_text(row, COL_LIMIT, limit_name(one->estimate.limit));
    row_number(row, COL_GAIN, one->gain);
    if (varied && row->for_people) {
        row_text(row, COL_RATIO, "");
        row_text(row, COL_GAIN, "");
    }
    row_text(row, COL_STEADY, one->steady ? "steady" : "other");
}

Table predicted_ops_table(const Prediction *prediction, size_t most) {
    return (Table){OP_COLUMNS, COUNT_OF(OP_COLUMNS), MIN(most, prediction->ops.count), fill_op,
                   .context = prediction};
}

static const Column SUM_COLUMNS[] = {
    {"part", "ms OF", CELL_TEXT, ALWAYS, NULL},
    {"measured_ms", "MEASURED", CELL_MS, ALWAYS, NULL},
    {"bound_ms", "BOUND", CELL_MS, ALWAYS, NULL},
    {"predicted_ms", "PREDICTED", CELL_MS, ALWAYS, NULL},
    {"limit", "LIMIT", CELL_TEXT, 4, NULL},
    {"gain_ms", "TO WIN", CELL_MS, 6, NULL},
    {"unmodelled_ms", "NO MODEL", CELL_MS, 5, NULL},
    {"unlogged_ms", "UNLOGGED", CELL_MS, 5, NULL},
    {"wall_ms", "WALL", CELL_MS, 7, NULL},
};

static void fill_sum(const void *context, size_t index, Row *row) {
    const PredictReport *report = context;
    const Prediction *prediction = report->prediction;
    bool is_layer = index < prediction->stack_count;
    const PredictedSum *sum = is_layer ? &prediction->layers[index] : &prediction->pass;
    if (is_layer)
        row_label(row, 0,
                  prediction->stack_count > 1 ? label_printf("a layer of stack %zu", index)
                                              : (Label){"a layer"});
    else
        row_label(row, 0,
                  !prediction->pattern ? (Label){"all steady calls"}
                  : row->for_people && report->profile->main->patterns.count > 1
                      ? label_printf("a pass of %s", prediction->pattern->name)
                      : (Label){"a steady pass"});
    const double numbers[] = {NAN,       sum->measured,   sum->bound,    sum->predicted, NAN,
                              sum->gain, sum->unmodelled, sum->unlogged, sum->wall};
    for (int column = 1; column < (int)COUNT_OF(numbers); column++)
        row_number(row, column, numbers[column]);
    row_text(row, 4, limit_name(predicted_sum_limit(sum)));
    if (row->for_people && sum->unmodelled == 0)
        row_text(row, 6, "");
}

static const Column HIDDEN_COLUMNS[] = {
    {"role", "INFERRED MATMUL", CELL_TEXT, ALWAYS, NULL},
    {"shape", "SHAPE", CELL_TEXT, 5, NULL},
    {"bound_ms", "BOUND", CELL_MS, 6, NULL},
    {"predicted_ms", "PREDICTED", CELL_MS, ALWAYS, NULL},
    {"gap_predicted_ms", "ALL IN ITS GAP", CELL_MS, ALWAYS, NULL},
    {"gap_ms", "MEASURED GAP", CELL_MS, ALWAYS, NULL},
};

static void fill_hidden(const void *context, size_t index, Row *row) {
    const PredictReport *report = context;
    const Hidden *hidden = &report->diagnosis->hidden;
    const HiddenMatmul *matmul = &hidden->matmuls[index];
    Estimate estimate = report->hidden.matmuls[index];
    bool ends_gap = index + 1 == hidden->count || matmul[1].gap != matmul->gap;
    row_text(row, 0, matmul->role);
    row_text(row, 1, matmul->op->shape);
    row_number(row, 2, estimate.bound);
    row_number(row, 3, estimate.predicted);
    row_number(row, 4, report->hidden.gaps[matmul->gap]);
    row_number(row, 5, hidden->gap_count ? hidden->gaps[matmul->gap].ns : NAN);
    for (int column = 4; row->for_people && !ends_gap && column <= 5; column++)
        row_text(row, column, "");
}

static void print_caveats(Page *page, const PredictReport *report) {
    const Machine *machine = report->machine;
    page_text(page, "Machine: %s.", machine_label(machine).text);
    if (machine->origin == ORIGIN_GUESSED)
        page_text(page, "This is rough: a header gives no clock, bandwidth or FMA width. Run "
                        "`dnnlens calibrate` on the log's machine, choose a preset with --machine, "
                        "or use `dnnlens calibrate --from-log`.");
    if (report->is_fit)
        page_text(
            page,
            "This is a fit, not a prediction: the machine's figures come from this very log.");
    if (machine->type != MACHINE_ROOFLINE)
        page_text(page,
                  "Bounds and predictions are what these ops would take there, at %g bytes per "
                  "element. Measured times are the log's.",
                  machine->element_bytes);
    if (report->prediction->cold_weights)
        page_text(page, "The weights do not fit in the caches together, so the predictions read "
                        "them from DRAM.");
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
    Table sums = {SUM_COLUMNS, COUNT_OF(SUM_COLUMNS), prediction->stack_count + 1, fill_sum,
                  .context = report};
    Table hidden = {HIDDEN_COLUMNS, COUNT_OF(HIDDEN_COLUMNS), report->diagnosis->hidden.count,
                    fill_hidden, .context = report};
    if (page->format == FORMAT_JSON) {
        cJSON *document = json_document_new();
        overview_json(document, report->profile->trace);
        cJSON_AddItemToObject(document, "machine", machine_json(report->machine));
        json_add_flag(document, "rough", report->machine->origin == ORIGIN_GUESSED);
        json_add_flag(document, "fit", report->is_fit);
        json_add_text(document, "pattern", prediction->pattern ? prediction->pattern->name : NULL);
        json_add_table(document, "sums", &sums);
        json_add_table(document, "inferred_matmuls", &hidden);
        if (report->what_if)
            forecast_json(document, report->baseline, report->what_if);
        suggestions_json(document, report->suggestions, report->suggestion_count);
        findings_json(document, report->diagnosis);
        json_write_with_rows(page->out, document, &ops, NULL);
        return;
    }
    print_caveats(page, report);
    if (for_people && report->what_if)
        forecast_print(page, report->baseline, report->what_if);
    if (for_people && !prediction->varied) {
        table_print(page, &sums);
        page_text(page, "MEASURED sums the medians of the logged ops, and a pass's UNLOGGED is a "
                        "mean. WALL is the median of the whole, as in dnnlens layers.");
    }
    page_gap(page);
    page_text(
        page, "%s",
        prediction->varied
            ? "Ms per call: the median as logged, and the bound and prediction after the change."
            : "Median ms per call; TO WIN is over all steady calls, if each took the predicted "
              "time.");
    table_print(page, &ops);
    if (listed < prediction->ops.count)
        page_text(page, "and %s; --top all shows them",
                  COUNTED(prediction->ops.count - listed, "more op"));
    if (for_people && hidden.row_count) {
        page_heading(page, INK_BOLD, "Matmuls that the log lacks",
                     "inferred from its shapes; ms per layer");
        table_print(page, &hidden);
    }
    FOR_EACH (finding, report->diagnosis->findings) {
        if (string_is(finding->rule->id, "far-from-bound"))
            finding_print(page, finding);
    }
    if (for_people && report->baseline && !report->what_if)
        suggestions_print(page, report->suggestions, report->suggestion_count);
}
