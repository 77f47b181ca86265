#include "report/compare.h"

static void describe_outcome(const Tuning *tuning, Text *text) {
    const Candidate *winner = comparison_winner(&tuning->confirmation);
    const Candidate *chief = comparison_chief(&tuning->confirmation);
    size_t tried = tuning->screening.candidates.count - 1;
    if (winner)
        text_printf(text, "Confirmed on fresh runs: with %s, it is %s.", winner->name.text,
                    speedup_label(&winner->score).text);
    else if (comparison_was_cut_short(&tuning->screening) ||
             comparison_was_cut_short(&tuning->confirmation))
        text_add(text, "The runs ended before anything was confirmed.");
    else if (!tried)
        text_add(text, "Nothing to try: the run shows no cost that a setting would cut.");
    else if (!chief)
        text_printf(text,
                    "Nothing helps, as far as these few runs can tell: no setting gained %g%%.",
                    100 * tuning->screening.threshold);
    else if (chief->owed_to_logging)
        text_add(text, "Nothing helps: what seemed a gain is mostly a lower cost of logging.");
    else if (chief->score.clear)
        text_add(text, "Nothing helps: what seemed a gain did not hold on fresh runs.");
    else
        text_printf(
            text, "Nothing is confirmed: the fresh runs cannot tell the gain from noise. %s may.",
            tuning->confirmation.ending == ENDED_AT_TIME ? "A longer --time-limit" : "More --runs");
    if (winner && winner->overrides.length)
        text_printf(text, " That overrides your own %s, so use it only if you can give that up.",
                    winner->overrides.data);
    if (!winner && tried && !(chief && (chief->score.clear || chief->owed_to_logging)) &&
        !tuning->screening.interleaves && tuning->screening.measure != MEASURE_RUN)
        text_add(text, " " TRY_INTERLEAVING);
    if (tuning->withheld)
        text_printf(text, " --inexact would try %s that can change the results.",
                    COUNTED(tuning->withheld, "more setting"));
}

static void print_json(FILE *out, const Tuning *tuning) {
    const Candidate *winner = comparison_winner(&tuning->confirmation);
    cJSON *document = json_document_new();
    JSON_DESCRIBE(document, "outcome", describe_outcome, tuning);
    json_add_text(document, "line", winner ? winner->command.data : NULL);
    json_add_text(document, "overrides",
                  winner && winner->overrides.length ? winner->overrides.data : NULL);
    json_add_percent(document, "threshold_pct", tuning->screening.threshold);
    cJSON *commands = json_add_array(document, "commands");
    if (tuning->screening.candidates.count > 1)
        comparison_add_json(commands, &tuning->screening, "screening");
    comparison_add_json(commands, &tuning->confirmation, "confirmation");
    json_write(out, document);
}

static void fill_either(const void *context, size_t index, Row *row) {
    const Table *tables = context;
    bool second = index >= tables[0].row_count;
    tables[second].fill(tables[second].context, index - (second ? tables[0].row_count : 0), row);
}

static void print_csv(Page *page, const Tuning *tuning) {
    Table tables[] = {comparison_table(&tuning->screening),
                      comparison_table(&tuning->confirmation)};
    tables[0].row_count = tables[0].row_count > 1 ? tables[0].row_count : 0;
    table_print(page,
                (Table){tables->columns, tables->column_count,
                        tables[0].row_count + tables[1].row_count, fill_either, .context = tables});
}

static void print_stages(Page *page, const Tuning *tuning) {
    const Comparison *last = &tuning->screening;
    if (!comparison_chief(last))
        return;
    page_heading(page, INK_BOLD, "Screening",
                 "these runs only pick the settings that are worth proving");
    comparison_print_table(page, last);
    if (comparison_chief(&tuning->confirmation)) {
        last = &tuning->confirmation;
        page_heading(page, INK_BOLD, "Confirmation", "on fresh runs");
        comparison_print_table(page, last);
        if (comparison_winner(last))
            comparison_print_causes(page, last, comparison_winner(last));
    }
    PAGE_DESCRIBE(page, comparison_describe_method, last);
    page_gap(page);
}

void tune_print(Page *page, const Tuning *tuning) {
    const Candidate *winner = comparison_winner(&tuning->confirmation);

    if (page->format == FORMAT_JSON) {
        print_json(page->out, tuning);
    } else if (page->format == FORMAT_CSV) {
        print_csv(page, tuning);
    } else {
        print_stages(page, tuning);
        PAGE_DESCRIBE(page, describe_outcome, tuning);
        page_gap(page);
        if (winner)
            page_command(page, text_slice(&winner->command));
    }
}
