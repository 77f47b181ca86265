#include "model/rates.h"
#include "report/predict.h"

static const struct {
    const char *name;
    const char *basis;
    const char *limit; // in a sentence
    bool is_modelled;
} SHARES[SHARE_COUNT] = {
    [SHARE_COMPUTE] = {"compute", "modelled", "compute", true},
    [SHARE_MEMORY] = {"memory", "modelled", "memory", true},
    [SHARE_OVERHEAD] = {"overhead", "modelled", "overhead", true},
    [SHARE_UNMODELLED] = {"no model", "scaled with the batch", "the time in ops without a model",
                          false},
    [SHARE_KERNELS] = {"sampled kernels", "scaled with the batch and threads",
                       "the time in sampled kernels", false},
    [SHARE_CONTENTION] = {"waiting for a CPU", "scaled with the batch", "the wait for a CPU",
                          false},
    [SHARE_REST] = {"unlogged", "unchanged", "the time in no logged op", false},
};

// "bf16, batch 8"
static Label change_label(const Forecast *forecast) {
    const Scenario *scenario = &forecast->scenario;
    AutoText text = {0};
    text_add(&text, scenario->type ? dtype_name(scenario->type) : "");
    if (scenario->batch > 0)
        text_printf(&text, "%sbatch %.0f", text.length ? ", " : "", scenario->batch);
    if (forecast->threads_change)
        text_printf(&text, "%s%s", text.length ? ", " : "",
                    COUNTED(scenario->machine.roofline.threads, "thread"));
    if (scenario->moves)
        text_printf(&text, "%s%s", text.length ? " on " : "", scenario->machine.name.text);
    return label_printf("%s", text.length ? text.data : "no change");
}

static const char *basis_of(const Forecast *forecast, ForecastShare share) {
    bool stays = !SHARES[share].is_modelled && forecast->before[share] == forecast->after[share];
    return stays ? "unchanged" : SHARES[share].basis;
}

// What a batch has more of.
static const char *batch_unit(const Baseline *baseline) {
    return baseline->convolves ? "input" : "sequence";
}

#define PARTS(COLUMN)                                                                              \
    COLUMN(part, "PART, IN ms", TEXT, ALWAYS, SHARES[share].name)                                  \
    COLUMN(today_ms, "NOW", MS, ALWAYS, listing->forecast->before[share])                          \
    COLUMN(predicted_ms, "PREDICTED", MS, ALWAYS, listing->forecast->after[share])                 \
    COLUMN(basis, "", TEXT, 1, basis_of(listing->forecast, share))

typedef struct {
    const Forecast *forecast;
    ForecastShare shares[SHARE_COUNT];
} ShareListing;

static void fill_share(const void *context, size_t index, Row *row) {
    const ShareListing *listing = context;
    ForecastShare share = listing->shares[index];
    PARTS(FILL_COLUMN)
    row_show(row, SHARES[share].is_modelled, "part",
             label_printf("ops then limited by %s", SHARES[share].name));
}

static Table shares_table(ShareListing *listing, const Forecast *forecast) {
    size_t count = 0;
    listing->forecast = forecast;
    for (ForecastShare share = 0; share < SHARE_COUNT; share++) {
        if (forecast->before[share] > 0 || forecast->after[share] > 0)
            listing->shares[count++] = share;
    }
    return TABLE(PARTS, count, fill_share, listing);
}

static void print_caveats(Page *page, const Baseline *baseline, const Forecast *forecast) {
    const Machine *machine = &forecast->scenario.machine;
    const Roofline *cpu = &machine->roofline;
    if (forecast->batch_changes && baseline->batch_assumed)
        page_text(page, "This log cannot tell the batch from the sequence length, so today's batch "
                        "is taken to be 1. --log-batch N settles it.");
    if (isnan(baseline->rest))
        page_text(page, "Without timestamps, these are the logged calls alone.");
    else if (forecast->batch_changes && baseline->kernels == 0)
        page_text(page, "Some of the unlogged time will grow with the batch too. The samples of "
                        "dnnlens run tell how much.");
    else if (forecast->batch_changes && baseline->usage->trains && baseline->optimizing == 0)
        page_text(page, "The optimizer's kernels do not grow with the batch, so the real gain is "
                        "larger. With dnnlens run --modules, they are told from the others.");
    if (forecast->emulated)
        page_text(page,
                  "This CPU multiplies that type no faster than f32, so it gains nothing, and real "
                  "kernels are often several times slower than those predicted below.");
    else if (forecast->type_changes && baseline->convolves)
        page_text(page, OTHER_CONVOLUTIONS);
    if (forecast->threads_change &&
        rates_thread_counts(machine, machine->blas ? RATE_BLAS : RATE_MATMUL) == 1)
        page_text(page, "This machine's products were timed on only one number of threads, so "
                        "their gain from threads is assumed, and can be far too high.");
    if (forecast->library_change != 0)
        page_text(
            page,
            "PyTorch runs a small batch's 1x1 convolutions in its BLAS on one thread, and in "
            "oneDNN, with reorders, on more. %s dnnlens compare measures the real gain.",
            isnan(forecast->library_change)
                ? "If this model has some, threads can gain much less than this."
                : "The prediction allows for those reorders and kernels, but not for page faults.");
    if (forecast->shares_cores && forecast->threads_change)
        page_text(page, "These threads share %s, and a core's second thread adds no arithmetic.",
                  COUNTED(roofline_cores(cpu, cpu->threads), "core"));
}

void forecast_print(Page *page, const Baseline *baseline, const Forecast *forecast) {
    AutoText text = {0};
    text_printf(&text, "%s from %s to %s: %s times the speed%s%s. The limit is then %s.",
                baseline->pattern ? FORMATTED("the mean pass of %s goes", baseline->pattern->name)
                                  : "the calls after warm-up go",
                DURATION(forecast->today), DURATION(forecast->predicted), NUMBER(forecast->speedup),
                forecast->batch_changes ? FORMATTED(" per %s", batch_unit(baseline)) : "",
                forecast->outgrows_machine ? ", on a larger machine than the one that was measured"
                : forecast->from_table     ? ", by rates from a table, not measured ones"
                                           : "",
                SHARES[forecast->limit].limit);
    if (!isnan(forecast->tokens_per_second[0]))
        text_printf(&text, " Each sequence goes from %s to %s tokens per second",
                    NUMBER(forecast->tokens_per_sequence[0]),
                    NUMBER(forecast->tokens_per_sequence[1]));
    if (forecast->tokens_per_second[0] + forecast->tokens_per_second[1] >
        forecast->tokens_per_sequence[0] + forecast->tokens_per_sequence[1])
        text_printf(&text, ", and all of them together from %s to %s",
                    NUMBER(forecast->tokens_per_second[0]), NUMBER(forecast->tokens_per_second[1]));
    text_add(&text, isnan(forecast->tokens_per_second[0]) ? "" : ".");
    page_heading(page, INK_BOLD, FORMATTED("With %s", change_label(forecast).text),
                 text_string(&text));
    ShareListing listing;
    table_print(page, shares_table(&listing, forecast));
    print_caveats(page, baseline, forecast);
}

#define OUTCOMES(COLUMN)                                                                           \
    COLUMN(change, "WITH", LABEL, ALWAYS, change_label(forecast))                                  \
    COLUMN(today_ms, "NOW ms", MS, 3, forecast->today)                                             \
    COLUMN(predicted_ms, "PREDICTED ms", MS, ALWAYS, forecast->predicted)                          \
    COLUMN(speedup, "SPEED-UP", NUMBER, ALWAYS, forecast->speedup)                                 \
    COLUMN(limit, "NEW LIMIT", TEXT, 4, SHARES[forecast->limit].name)                              \
    COLUMN(today_tokens_per_second, "", NUMBER, HIDDEN, forecast->tokens_per_second[0])            \
    COLUMN(tokens_per_second, "TOKENS/s IN ALL", NUMBER, 5, forecast->tokens_per_second[1])        \
    COLUMN(today_tokens_per_second_per_sequence, "", NUMBER, HIDDEN,                               \
           forecast->tokens_per_sequence[0])                                                       \
    COLUMN(tokens_per_second_per_sequence, "", NUMBER, HIDDEN, forecast->tokens_per_sequence[1])

static void fill_outcome(const void *context, size_t index, Row *row) {
    const Forecast *forecast = (const Forecast *)context + index;
    OUTCOMES(FILL_COLUMN)
    row_blank(row, isnan(forecast->tokens_per_second[1]), "tokens_per_second");
}

static Table outcomes_table(const Forecast *forecasts, size_t count) {
    return TABLE(OUTCOMES, count, fill_outcome, forecasts);
}

void forecast_json(cJSON *document, const Baseline *baseline, const Forecast *forecast) {
    cJSON *object = json_row(outcomes_table(forecast, 1), 0);
    cJSON_AddItemToObject(document, "what_if", object);
    json_add_number(object, "log_batch", baseline->batch);
    json_add_flag(object, "log_batch_assumed", baseline->batch_assumed);
    json_add_flag(object, "emulated", forecast->emulated);
    json_add_flag(object, "from_table", forecast->from_table);
    json_add_ms(object, "pointwise_reorders_ms", forecast->library_change);
    ShareListing listing;
    json_add_table(object, "parts", shares_table(&listing, forecast));
}

void suggestions_print(Page *page, const Baseline *baseline, const Forecast *forecasts,
                       size_t count) {
    const char *of_batches = baseline_tells_batches(baseline)
                                 ? ""
                                 : " This log cannot tell what a larger batch would gain; one with "
                                   "the samples of dnnlens run can.";
    if (!count) {
        page_gap(page);
        page_text(page,
                  "No other type%s or thread count is predicted to gain 10%% on this machine.%s",
                  *of_batches ? "" : ", batch", of_batches);
        return;
    }
    bool from_table = false;
    bool type_changes = false;
    for (size_t i = 0; i < count; i++) {
        from_table |= forecasts[i].from_table;
        type_changes |= forecasts[i].type_changes;
    }
    page_heading(page, INK_BOLD, "What would gain most",
                 FORMATTED("Times are %s, and a batch's speed-up is per %s%s.",
                           baseline->pattern ? "per pass" : "totals after warm-up",
                           batch_unit(baseline), from_table ? ", by rates from a table" : ""));
    table_print(page, outcomes_table(forecasts, count));
    page_text(page, "--dtype, --batch and --threads give the details.%s%s",
              type_changes ? " A narrower type changes the results." : "", of_batches);
    if (type_changes && baseline->convolves)
        page_text(page, OTHER_CONVOLUTIONS);
}

void suggestions_json(cJSON *document, const Forecast *forecasts, size_t count) {
    json_add_table(document, "suggestions", outcomes_table(forecasts, count));
}
