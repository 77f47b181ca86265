#include "report/wall.h"

#include <sys/param.h>

#include "report/overview.h"

enum { ROWS_SHOWN = 15 };

// Smaller classes share a line in the summary.
static const double LEAST_SHARE = 0.01;

enum { ROW_CLASS, ROW_NAME, ROW_LIBRARY, ROW_SOURCE, ROW_MS, ROW_SHARE };

static const Column ROW_COLUMNS[] = {
    [ROW_CLASS] = {"class", "CLASS", CELL_TEXT, ALWAYS, NULL},
    [ROW_NAME] = {"name", "OP OR FUNCTION", CELL_TEXT, ALWAYS, NULL},
    [ROW_LIBRARY] = {"library", "LIBRARY", CELL_TEXT, 6, NULL},
    [ROW_SOURCE] = {"source", "FROM", CELL_TEXT, 4, NULL},
    [ROW_MS] = {"ms", "TOTAL ms", CELL_MS, 7, NULL},
    [ROW_SHARE] = {"share_pct", "SHARE", CELL_PERCENT, ALWAYS, NULL},
};

static void fill_row(const void *context, size_t index, Row *row) {
    const Wall *wall = context;
    const WallRow *own = &wall->rows.items[index];
    row_text(row, ROW_CLASS, wall_class_name(own->wall_class));
    row_text(row, ROW_NAME, own->name || !row->for_people ? own->name : "");
    row_text(row, ROW_LIBRARY,
             !row->for_people ? own->library
             : own->product   ? own->product
             : own->library   ? own->library
                              : "");
    row_text(row, ROW_SOURCE, wall_source_name(own->source));
    row_number(row, ROW_MS, own->ns);
    row_number(row, ROW_SHARE, own->share);
}

static Table rows_table(const Wall *wall, size_t top) {
    return (Table){ROW_COLUMNS, COUNT_OF(ROW_COLUMNS), MIN(wall->rows.count, top), fill_row,
                   .context = wall};
}

typedef struct {
    const Wall *wall;

    size_t shown; // the others are summed in a last row
} Listing;

enum { SUM_CLASS, SUM_MS, SUM_PER_PASS, SUM_SHARE, SUM_MOSTLY, SUM_FROM, SUM_BAR };

static const Column CLASS_COLUMNS[] = {
    [SUM_CLASS] = {"class", "CLASS", CELL_TEXT, ALWAYS, NULL},
    [SUM_MS] = {"ms", "TOTAL ms", CELL_MS, 3, NULL},
    [SUM_PER_PASS] = {"ms_per_pass", "MEAN ms/PASS", CELL_MS, 7, NULL},
    [SUM_SHARE] = {"share_pct", "SHARE", CELL_PERCENT, ALWAYS, NULL},
    [SUM_MOSTLY] = {"mostly", "MOSTLY", CELL_TEXT, ALWAYS, NULL},
    [SUM_FROM] = {"from", "FROM", CELL_TEXT, 4, NULL},
    [SUM_BAR] = {"bar", "", CELL_BAR, 1, NULL},
};

static void fill_class(const void *context, size_t index, Row *row) {
    const Listing *listing = context;
    const Wall *wall = listing->wall;
    WallSum sum = index < listing->shown ? wall->sums.items[index] : wall_rest(wall, index);
    const WallRow *top = wall_top_row(wall, wall->sums.items[index].wall_class, false);
    const char *home = top->product ? top->product : top->library;
    row_text(row, SUM_CLASS, index < listing->shown ? wall_class_name(sum.wall_class) : "the rest");
    row_number(row, SUM_MS, sum.ns);
    row_number(row, SUM_PER_PASS, sum.per_pass);
    row_number(row, SUM_SHARE, sum.share);
    row_number(row, SUM_BAR, sum.share);
    row_text(row, SUM_MOSTLY, "");
    row_text(row, SUM_FROM, "");
    if (index >= listing->shown || !top->name)
        return;
    row_label(row, SUM_MOSTLY,
              home && !string_is(home, top->name) ? label_printf("%.44s (%s)", top->name, home)
                                                  : label_printf("%s", top->name));
    row_text(row, SUM_FROM,
             sum.unlogged_share < 0.05   ? "log"
             : sum.unlogged_share > 0.95 ? "samples"
                                         : "both");
}

static Table classes_table(Listing *listing, const Wall *wall, double least_share) {
    *listing = (Listing){.wall = wall};
    for (size_t i = 0; i < wall->sums.count; i++)
        listing->shown += !(wall->sums.items[i].share < least_share);
    listing->shown += listing->shown + 1 == wall->sums.count;
    Table table = {CLASS_COLUMNS, COUNT_OF(CLASS_COLUMNS),
                   MIN(wall->sums.count, listing->shown + 1), fill_class, .context = listing};
    return table;
}

void describe_wall(const Wall *wall, Text *text) {
    if (isnan(wall->ns)) {
        text_add(text, "Without timestamps, this log cannot tell its wall time. These are shares "
                       "of the logged time.");
        return;
    }
    text_printf(text, "Of %s %s", duration_label(wall->ns).text,
                wall->whole                                   ? "in the whole run"
                : wall->structure->phase_counts[PHASE_STEADY] ? "after warm-up"
                                                              : "from the first call to the last");
    if (!isnan(wall->passes))
        text_printf(text, ", in %s", count_label(wall->passes, "pass").text);
    text_printf(text, ", %s is named.", percent_label(wall_named_share(wall)).text);
}

static void print_classes(Page *page, const Wall *wall, double least_share) {
    Text text = {0};
    describe_wall(wall, &text);
    page_text(page, "%s", text_string(&text));
    text_free(&text);
    Listing listing;
    Table table = classes_table(&listing, wall, least_share);
    for (int column = 0; column < (int)COUNT_OF(CLASS_COLUMNS); column++) {
        if (column != (isnan(wall->passes) ? SUM_PER_PASS : SUM_MS))
            choice_add(&table.chosen, column);
    }
    table_print(page, &table);
}

void wall_print_brief(Page *page, const Wall *wall) {
    print_classes(page, wall, LEAST_SHARE);
}

void wall_json(cJSON *object, const Wall *wall, size_t top) {
    json_add_ms(object, "wall_ms", wall->ns);
    json_add_percent(object, "named_pct", wall_named_share(wall));
    json_add_number(object, "passes", wall->passes);
    json_add_number(object, "samples", wall->recording ? wall->counts.all : NAN);
    json_add_number(object, "lost_samples", wall->recording ? wall->recording->lost : NAN);
    Listing listing;
    Table table = classes_table(&listing, wall, 0);
    json_add_table(object, "classes", &table);
    table = rows_table(wall, top ? top : SIZE_MAX);
    json_add_table(object, "rows", &table);
}

void describe_wall_basis(const Trace *trace, const Wall *wall, Text *text) {
    const Recording *recording = trace_recording(trace);
    if (trace->threads.count > 1)
        text_printf(text, "This is stream %s, the busiest of %zu. ",
                    wall->structure->thread->process->name, trace->threads.count);
    if (!recording)
        text_add(text, "To name the time between the calls, record the program with dnnlens run.");
    else if (recording->settings.sampling <= SAMPLING_REFUSED)
        text_printf(text, "This run has no samples: %s.",
                    recording->settings.sampling == SAMPLING_OFF ? "--no-samples was given"
                                                                 : "the kernel refused them");
    else if (!wall->recording)
        text_add(text, "The samples are not used: the log's timestamps are not those of this run.");
    else
        text_printf(text, "Rows that are not logged rest on %s, one per millisecond.",
                    count_label(wall->counts.all, "sample").text);
}

void wall_print(Page *page, const Trace *trace, const Wall *wall, size_t top) {
    if (page->format == FORMAT_JSON) {
        cJSON *document = json_document_new();
        overview_json(document, trace);
        wall_json(document, wall, top);
        json_write(page->out, document);
        return;
    }
    if (page_is_for_people(page))
        print_classes(page, wall, top ? 0 : LEAST_SHARE);
    Table table = rows_table(wall, top ? top : page_is_for_people(page) ? ROWS_SHOWN : SIZE_MAX);
    table_print(page, &table);
    if (table.row_count < wall->rows.count)
        page_text(page, "and %s; --top all shows them",
                  count_label((double)(wall->rows.count - table.row_count), "more row").text);
    Text text = {0};
    describe_wall_basis(trace, wall, &text);
    page_text(page, "%s", text_string(&text));
    text_free(&text);
}
