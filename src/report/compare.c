#include "report/compare.h"

#include "analysis/diff/causes.h"
#include "base/stats.h"
#include "report/diff_text.h"

enum {
    COL_NAME,
    COL_RUNS,
    COL_THREADS,
    COL_MS,
    COL_RATIO,
    COL_LOW,
    COL_HIGH,
    COL_SPEEDUP,
    COL_EFFICIENCY,
    COL_VERDICT,
    COL_WORDS,
    COL_STATUS,
    COL_COMMAND
};

static const Column COLUMNS[] = {
    [COL_NAME] = {"name", "", CELL_TEXT, ALWAYS, NULL},
    [COL_RUNS] = {"runs", "RUNS", CELL_COUNT, 4, NULL},
    [COL_THREADS] = {"threads", "THREADS", CELL_COUNT, 5, NULL},
    [COL_MS] = {"pass_ms", "MEDIAN ms", CELL_MS, ALWAYS, NULL},
    [COL_RATIO] = {"ratio", "RATIO", CELL_NUMBER, ALWAYS, NULL},
    [COL_LOW] = {"ratio_low", "FROM", CELL_NUMBER, 8, NULL},
    [COL_HIGH] = {"ratio_high", "TO", CELL_NUMBER, 8, NULL},
    [COL_SPEEDUP] = {"speedup", "SPEED-UP", CELL_NUMBER, 3, NULL},
    [COL_EFFICIENCY] = {"efficiency_pct", "EFFICIENCY", CELL_PERCENT, 5, NULL},
    [COL_VERDICT] = {"verdict", "", CELL_TEXT, HIDDEN, NULL},
    [COL_WORDS] = {"verdict_words", "VERDICT", CELL_TEXT, ALWAYS, NULL},
    [COL_STATUS] = {"status", "", CELL_COUNT, HIDDEN, NULL},
    [COL_COMMAND] = {"command", "", CELL_TEXT, HIDDEN, NULL},
};

static void fill_contender(const void *context, size_t index, Row *row) {
    const Contender *contender = &((const Contest *)context)->contenders.items[index];
    const Standing *standing = &contender->standing;
    row_text(row, COL_NAME, contender->name.text);
    row_number(row, COL_RUNS, (double)standing->rounds);
    row_number(row, COL_THREADS, standing->threads);
    row_number(row, COL_MS, standing->ns);
    row_number(row, COL_RATIO, standing->ratio);
    row_number(row, COL_LOW, standing->low);
    row_number(row, COL_HIGH, standing->high);
    row_number(row, COL_SPEEDUP, 1 / standing->ratio);
    row_number(row, COL_EFFICIENCY, standing->efficiency);
    row_text(row, COL_VERDICT, verdict_name(standing->verdict));
    row_text(row, COL_WORDS,
             contender->status ? "failed"
             : !index          ? ""
             : standing->clear ? verdict_name(standing->verdict)
                               : "cannot tell");
    row_number(row, COL_STATUS, contender->status);
    row_text(row, COL_COMMAND, text_string(&contender->command));
    for (int column = COL_LOW; !index && row->for_people && column <= COL_EFFICIENCY; column++)
        row_text(row, column, "");
}

Table contest_table(const Contest *contest) {
    return (Table){COLUMNS, COUNT_OF(COLUMNS), contest->contenders.count, fill_contender,
                   .context = contest};
}

// Where the threads differ, it is a table of scaling.
static ColumnChoice columns_for_people(const Contest *contest) {
    bool scales = false;
    for (size_t i = 0; i < contest->contenders.count; i++)
        scales |= !isnan(contest->contenders.items[i].standing.efficiency);
    ColumnChoice chosen = {0};
    for (int column = 0; column < (int)COUNT_OF(COLUMNS); column++) {
        bool of_scaling =
            column == COL_THREADS || column == COL_SPEEDUP || column == COL_EFFICIENCY;
        if (COLUMNS[column].rank && (scales || !of_scaling))
            choice_add(&chosen, column);
    }
    return chosen;
}

void contest_print_table(Page *page, const Contest *contest) {
    Table table = contest_table(contest);
    if (page_is_for_people(page))
        table.chosen = columns_for_people(contest);
    table_print(page, &table);
}

Label speedup_label(const Standing *standing) {
    bool gains = standing->ratio < 1;
    return label_printf("%s times as %s (%s to %s)",
                        number_label(gains ? 1 / standing->ratio : standing->ratio).text,
                        gains ? "fast" : "slow",
                        number_label(gains ? 1 / standing->high : standing->low).text,
                        number_label(gains ? 1 / standing->low : standing->high).text);
}

static void describe_answer(const Contest *contest, Text *text) {
    const Contender *chief = contest_chief(contest);
    const Standing *standing = &chief->standing;
    const char *first = contest->contenders.items[0].name.text;
    bool several = contest->contenders.count > 2;
    if (standing->verdict > VERDICT_SAME)
        text_printf(text, "Against %s, %s %s %s.", first, chief->name.text,
                    !several ? "is"
                    : standing->verdict == VERDICT_FASTER
                        ? "gains most: it is"
                        : "loses most, and none is proven faster: it is",
                    speedup_label(standing).text);
    else if (standing->clear)
        text_printf(text, "Against %s, %s within %g%%.", first,
                    several ? "all the others are"
                            : label_printf("%.80s is", chief->name.text).text,
                    100 * contest->threshold);
    else if (standing->verdict == VERDICT_SAME)
        text_printf(text, "These runs cannot tell: %s takes %s to %s times as long as %s.",
                    chief->name.text, number_label(standing->low).text,
                    number_label(standing->high).text, first);
    else
        text_printf(text, "%s cannot tell %s from %s.",
                    count_label((double)standing->rounds, "round").text, chief->name.text, first);
}

static const struct {
    const char *name;
    const char *meaning;
} MEASURES[MEASURE_COUNT] = {
    [MEASURE_PASS] = {"pass",
                      "Times are of the median steady pass, so start-up and warm-up do not count."},
    [MEASURE_LOGGED_PASS] =
        {"logged",
         "Times are of the logged calls of the median steady pass, since a log has no timestamps."},
    [MEASURE_CALL] =
        {"call", "Times are wall time per steady call, since the logs have no passes in common."},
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

void contest_describe_method(const Contest *contest, Text *text) {
    text_printf(text,
                "%s Faster and slower mean a proven change of at least %g%%. All intervals hold "
                "together with 95%% confidence.%s",
                MEASURES[contest->measure].meaning, 100 * contest->threshold,
                ENDINGS[contest->ending].meaning);
}

static const char *caveat_of(const Contender *contender) {
    return contender->owed_to_logging
               ? "Most of this is the cost of logging, which a normal run does not have."
               : NULL;
}

void contest_print_causes(Page *page, const Contest *contest, const Contender *contender) {
    bool changed = contender->standing.verdict > VERDICT_SAME;
    if (!contender->diff.sides[BEFORE] || !causes_find(&contender->diff, changed).count)
        return;
    page_heading(
        page, INK_BOLD, contender->name.text,
        label_printf("against %.60s, in the mean", contest->contenders.items[0].name.text).text);
    causes_print(page, &contender->diff, changed);
    if (caveat_of(contender))
        page_text(page, "%s", caveat_of(contender));
    page_gap(page);
}

void contest_add_json(cJSON *commands, const Contest *contest, const char *stage) {
    Table table = contest_table(contest);
    for (size_t i = 0; i < table.row_count; i++) {
        const Contender *contender = &contest->contenders.items[i];
        cJSON *object = json_row(&table, i);
        cJSON_AddItemToArray(commands, object);
        if (stage)
            json_add_text(object, "stage", stage);
        json_add_text(object, "measure", MEASURES[contest->measure].name);
        json_add_flag(object, "clear", contender->standing.clear);
        json_add_text(object, "output", text_string(&contender->output));
        json_add_text(object, "caveat", caveat_of(contender));
        if (contender->diff.sides[BEFORE])
            causes_json(object, &contender->diff, contender->standing.verdict > VERDICT_SAME);
        else
            json_add_array(object, "causes");
    }
}

cJSON *compare_json(const Contest *contest) {
    cJSON *document = json_document_new();
    Text text = {0};
    describe_answer(contest, &text);
    json_add_text(document, "outcome", text.data);
    text_truncate(&text, 0);
    contest_describe_method(contest, &text);
    json_add_text(document, "method", text.data);
    text_free(&text);
    json_add_text(document, "ended", ENDINGS[contest->ending].name);
    json_add_percent(document, "threshold_pct", contest->threshold);
    contest_add_json(json_add_array(document, "commands"), contest, NULL);
    return document;
}

void compare_print(Page *page, const Contest *contest) {
    if (page->format == FORMAT_JSON) {
        json_write(page->out, compare_json(contest));
        return;
    }
    const Contender *first = contest->contenders.items;
    const Contender *end = first + contest->contenders.count;
    for (const Contender *contender = first; contender < end; contender++)
        page_text(page, "%s: %s", contender->name.text, text_string(&contender->command));
    contest_print_table(page, contest);
    for (const Contender *contender = first + 1; contender < end; contender++)
        contest_print_causes(page, contest, contender);
    Text text = {0};
    contest_describe_method(contest, &text);
    page_text(page, "%s", text.data);
    text_truncate(&text, 0);
    describe_answer(contest, &text);
    page_gap(page);
    page_text(page, "%s", text.data);
    text_free(&text);
}
