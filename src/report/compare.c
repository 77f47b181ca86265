#include "report/compare.h"

#include "analysis/diff/causes.h"
#include "report/diff_text.h"

#define CANDIDATES(COLUMN)                                                                         \
    COLUMN(name, "", TEXT, ALWAYS, candidate->name.text)                                           \
    COLUMN(runs, "RUNS", COUNT, 4, score->rounds)                                                  \
    COLUMN(threads, "THREADS", COUNT, 5, score->threads)                                           \
    COLUMN(pass_ms, "MEDIAN ms", MS, ALWAYS, score->ns)                                            \
    COLUMN(ratio, "RATIO", NUMBER, ALWAYS, score->ratio)                                           \
    COLUMN(ratio_low, "FROM", NUMBER, 8, score->low)                                               \
    COLUMN(ratio_high, "TO", NUMBER, 8, score->high)                                               \
    COLUMN(speedup, "SPEED-UP", NUMBER, 3, 1 / score->ratio)                                       \
    COLUMN(efficiency_pct, "EFFICIENCY", PERCENT, 5, score->efficiency)                            \
    COLUMN(verdict, "", TEXT, HIDDEN, verdict_name(score->verdict))                                \
    COLUMN(verdict_words, "VERDICT", TEXT, ALWAYS,                                                 \
           candidate->status ? "failed"                                                            \
           : index           ? words                                                               \
                             : "")                                                                           \
    COLUMN(status, "", COUNT, HIDDEN, candidate->status)                                           \
    COLUMN(command, "", TEXT, HIDDEN, text_string(&candidate->command))

static void fill_candidate(const void *context, size_t index, Row *row) {
    static const char *const against_first[] = {"ratio_low", "ratio_high", "speedup",
                                                "efficiency_pct"};
    const Candidate *candidate = &((const Comparison *)context)->candidates.items[index];
    const Score *score = &candidate->score;
    const char *words = score->clear ? verdict_name(score->verdict) : "cannot tell";
    CANDIDATES(FILL_COLUMN)
    for (size_t i = 0; i < COUNT_OF(against_first); i++)
        row_blank(row, !index, against_first[i]);
}

Table comparison_table(const Comparison *comparison) {
    return TABLE(CANDIDATES, comparison->candidates.count, fill_candidate, comparison);
}

// Where the threads differ, it is a table of scaling.
void comparison_print_table(Page *page, const Comparison *comparison) {
    Table table = comparison_table(comparison);
    bool scales = false;
    FOR_EACH (candidate, comparison->candidates)
        scales |= !isnan(candidate->score.efficiency);
    if (page_is_for_people(page) && !scales)
        table_choose(&table, "name runs pass_ms ratio ratio_low ratio_high verdict_words");
    table_print(page, table);
}

Label speedup_label(const Score *score) {
    bool gains = score->ratio < 1;
    return label_printf("%s times as %s (%s to %s)",
                        NUMBER(gains ? 1 / score->ratio : score->ratio), gains ? "fast" : "slow",
                        NUMBER(gains ? 1 / score->high : score->low),
                        NUMBER(gains ? 1 / score->low : score->high));
}

static void describe_answer(const Comparison *comparison, Text *text) {
    const Candidate *chief = comparison_chief(comparison);
    const Score *score = &chief->score;
    const char *first = comparison->candidates.items[0].name.text;
    bool several = comparison->candidates.count > 2;
    if (verdict_is_change(score->verdict))
        text_printf(text, "Against %s, %s %s %s.", first, chief->name.text,
                    !several ? "is"
                    : score->verdict == VERDICT_FASTER
                        ? "gains most: it is"
                        : "loses most, and none is proven faster: it is",
                    speedup_label(score).text);
    else if (score->clear)
        text_printf(text, "Against %s, %s within %g%%.", first,
                    several ? "all the others are" : FORMATTED("%.80s is", chief->name.text),
                    100 * comparison->threshold);
    else if (score->verdict == VERDICT_SAME)
        text_printf(text, "These runs cannot tell: %s takes %s to %s times as long as %s.",
                    chief->name.text, NUMBER(score->low), NUMBER(score->high), first);
    else
        text_printf(text, "%s cannot tell %s from %s.", COUNTED(score->rounds, "round"),
                    chief->name.text, first);
    if (!score->clear && !comparison->interleaves && comparison->measure != MEASURE_RUN)
        text_add(text, " " TRY_INTERLEAVING);
    FOR_EACH (candidate, comparison->candidates) {
        if (candidate->idle_differs)
            text_printf(
                text, " That leaves out the time between passes, a mean of %s in %s and %s in %s.",
                DURATION(snapshot_idle_per_pass(candidate->diff.sides[BEFORE])), first,
                DURATION(snapshot_idle_per_pass(&candidate->pool)), candidate->name.text);
    }
}

static const struct {
    const char *name;
    const char *meaning;
} MEASURES[MEASURE_COUNT] = {
    [MEASURE_PASS] =
        {"pass",
         "Times are of the median pass after warm-up, so start-up and warm-up do not count."},
    [MEASURE_LOGGED_PASS] = {"logged", "Times are of the logged calls of the median pass after "
                                       "warm-up, since a log has no timestamps."},
    [MEASURE_CALL] =
        {"call",
         "Times are wall time per call after warm-up, since the logs have no passes in common."},
    [MEASURE_RUN] = {"run", "Times are of whole runs, start-up included, since the logs have "
                            "neither passes nor work in common."},
};

static const struct {
    const char *name;
    const char *meaning;
} ENDINGS[] = {
    [ENDED_CLEAR] = {"clear", ""},
    [ENDED_AT_RUNS] = {"runs", ""},
    [ENDED_AT_TIME] = {"time", " The --time-limit ended the runs."},
    [ENDED_BY_SIGNAL] = {"interrupted", " The runs were interrupted."},
    [ENDED_IN_TROUBLE] = {"failed", " A failure ended the runs."},
};

void comparison_describe_method(const Comparison *comparison, Text *text) {
    text_printf(text,
                "%s%s Faster and slower mean a proven change, estimated at %g%% or more. All "
                "intervals hold "
                "together with 95%% confidence.%s",
                MEASURES[comparison->measure].meaning,
                comparison->interleaves
                    ? " The commands took short turns, and what a stop cut does not count."
                    : "",
                100 * comparison->threshold, ENDINGS[comparison->ending].meaning);
}

static const char *caveat_of(const Candidate *candidate) {
    return candidate->owed_to_logging
               ? "Most of this is the cost of logging, which a normal run does not have."
               : NULL;
}

void comparison_print_causes(Page *page, const Comparison *comparison, const Candidate *candidate) {
    bool changed = verdict_is_change(candidate->score.verdict);
    if (!candidate->diff.sides[BEFORE] || !causes_find(&candidate->diff, changed).count)
        return;
    page_heading(
        page, INK_BOLD, candidate->name.text,
        FORMATTED("against %.60s, in the mean", comparison->candidates.items[0].name.text));
    causes_print(page, &candidate->diff, changed);
    if (caveat_of(candidate))
        page_text(page, "%s", caveat_of(candidate));
    page_gap(page);
}

void comparison_add_json(cJSON *commands, const Comparison *comparison, const char *stage) {
    Table table = comparison_table(comparison);
    for (size_t i = 0; i < table.row_count; i++) {
        const Candidate *candidate = &comparison->candidates.items[i];
        cJSON *object = json_row(table, i);
        cJSON_AddItemToArray(commands, object);
        if (stage)
            json_add_text(object, "stage", stage);
        json_add_text(object, "measure", MEASURES[comparison->measure].name);
        json_add_flag(object, "clear", candidate->score.clear);
        json_add_text(object, "output", text_string(&candidate->output));
        json_add_text(object, "caveat", caveat_of(candidate));
        if (candidate->diff.sides[BEFORE])
            causes_json(object, &candidate->diff, verdict_is_change(candidate->score.verdict));
        else
            json_add_array(object, "causes");
    }
}

cJSON *compare_json(const Comparison *comparison) {
    cJSON *document = json_document_new();
    JSON_DESCRIBE(document, "outcome", describe_answer, comparison);
    JSON_DESCRIBE(document, "method", comparison_describe_method, comparison);
    json_add_text(document, "ended", ENDINGS[comparison->ending].name);
    json_add_percent(document, "threshold_pct", comparison->threshold);
    comparison_add_json(json_add_array(document, "commands"), comparison, NULL);
    return document;
}

void compare_print(Page *page, const Comparison *comparison) {
    if (page->format == FORMAT_JSON) {
        json_write(page->out, compare_json(comparison));
        return;
    }
    const Candidate *first = comparison->candidates.items;
    const Candidate *end = first + comparison->candidates.count;
    for (const Candidate *candidate = first; candidate < end; candidate++)
        page_text(page, "%s: %s", candidate->name.text, text_string(&candidate->command));
    comparison_print_table(page, comparison);
    for (const Candidate *candidate = first + 1; candidate < end; candidate++)
        comparison_print_causes(page, comparison, candidate);
    PAGE_DESCRIBE(page, comparison_describe_method, comparison);
    page_gap(page);
    PAGE_DESCRIBE(page, describe_answer, comparison);
}
