#include "report/excess.h"

#include <sys/param.h>

#include "base/stats.h"
#include "report/overview.h"
#include "report/structure_text.h"

enum { ROWS_SHOWN = 10 };

// Smaller rows are summed for people.
static const double LEAST_SHARE = 0.02;

enum { COL_PLACE, COL_LAYER, COL_CAUSE, COL_SOURCE, COL_MS, COL_USUAL, COL_EXTRA };

static const Column COLUMNS[] = {
    [COL_PLACE] = {"place", "WHERE", CELL_TEXT, ALWAYS, NULL},
    [COL_LAYER] = {"layer", "LAYER", CELL_COUNT, ALWAYS, NULL},
    [COL_CAUSE] = {"cause", "WHAT", CELL_TEXT, ALWAYS, NULL},
    [COL_SOURCE] = {"source", "", CELL_TEXT, HIDDEN, NULL},
    [COL_MS] = {"ms", "THIS ms", CELL_MS, 5, NULL},
    [COL_USUAL] = {"usual_ms", "USUAL ms", CELL_MS, 6, NULL},
    [COL_EXTRA] = {"extra_ms", "EXTRA ms", CELL_MS, ALWAYS, NULL},
};

typedef struct {
    const Excess *excess;
    size_t shown; // a last row has the rest, so that they add up to the pass
} Listing;

static void fill_row(const void *context, size_t index, Row *row) {
    const Listing *listing = context;
    const Excess *excess = listing->excess;
    ExcessRow own = {
        NO_LAYER, {"the rest"}, .ns = (double)excess->pass.wall, .usual = excess->usual};
    for (size_t i = 0; index == listing->shown && i < index; i++) {
        own.ns -= excess->rows.items[i].ns;
        own.usual -= excess->rows.items[i].usual;
    }
    own = index < listing->shown ? excess->rows.items[index] : own;
    row_label(row, COL_PLACE, own.place);
    row_label(row, COL_CAUSE, own.cause);
    row_text(row, COL_SOURCE, index == listing->shown ? NULL : own.logged ? "logged" : "unlogged");
    row_number(row, COL_LAYER, own.layer == NO_LAYER ? NAN : (double)own.layer);
    row_number(row, COL_MS, own.ns);
    row_number(row, COL_USUAL, own.usual);
    row_number(row, COL_EXTRA, excess_row_extra(&own));
    if (row->for_people && own.layer == NO_LAYER)
        row_text(row, COL_LAYER, "");
}

static void print_outcome(Page *page, const Trace *trace, const Excess *excess) {
    const Structure *structure = excess->structure;
    const Pass *pass = &excess->pass;
    double extra = (double)pass->wall - excess->usual;
    Text text = {0};
    text_printf(&text, "Pass %lld (%s%s%s), at %s, %s %s", (long long)pass->number,
                structure->patterns.items[pass->pattern].name,
                *pass_size_label(pass).text ? ", " : "", pass_size_label(pass).text,
                trace_where(trace, (Spot){structure->thread->process->file, pass->first_line}).text,
                structure->timed ? "takes" : "logs", duration_label((double)pass->wall).text);
    if (isnan(extra))
        text_add(&text, ". Its pattern has too few other passes to tell what is usual.");
    else
        text_printf(&text, ": %s %s than the %s that is usual for its size.",
                    duration_label(fabs(extra)).text, extra < 0 ? "less" : "more",
                    duration_label(excess->usual).text);
    if (excess->worst_layer != NO_LAYER)
        text_printf(&text, " Layer %d has %s of that.", excess->worst_layer,
                    duration_label(fmin(extra, excess->worst_layer_extra)).text);
    page_item(page, "", text_slice(&text));
    text_free(&text);
}

void excess_print(Page *page, const Trace *trace, const Excess *excess, size_t top) {
    bool brief = !top && page_is_for_people(page);
    Listing listing = {excess, MIN(excess->rows.count, top ? top : brief ? ROWS_SHOWN : SIZE_MAX)};
    while (brief && listing.shown > 1 &&
           excess_row_extra(&excess->rows.items[listing.shown - 1]) <
               LEAST_SHARE * fabs((double)excess->pass.wall - excess->usual))
        listing.shown--;
    Table table = {COLUMNS, COUNT_OF(COLUMNS), listing.shown ? listing.shown + 1 : 0, fill_row,
                   .context = &listing};
    if (page->format != FORMAT_JSON) {
        if (page_is_for_people(page))
            print_outcome(page, trace, excess);
        table_print(page, &table);
        if (listing.shown)
            page_text(page, "A row's usual time comes from the %s nearest in size.",
                      count_label((double)excess->peers, "pass").text);
        return;
    }
    cJSON *document = json_document_new();
    overview_json(document, trace);
    json_add_number(document, "pass", (double)excess->pass.number);
    json_add_text(document, "pattern",
                  excess->structure->patterns.items[excess->pass.pattern].name);
    json_add_ms(document, excess->structure->timed ? "wall_ms" : "logged_ms",
                (double)excess->pass.wall);
    json_add_ms(document, "usual_ms", excess->usual);
    json_add_number(document, "layer",
                    excess->worst_layer == NO_LAYER ? NAN : (double)excess->worst_layer);
    json_write_with_rows(page->out, document, &table, NULL);
}
