#include "report/ops.h"

#include "report/overview.h"

enum { SCREENFUL = 30, CHILDREN_SHOWN = 5 };

#define FIGURES(COLUMN)                                                                            \
    COLUMN(calls, "CALLS", COUNT, ALWAYS, op->time.calls, "top-level calls")                       \
    COLUMN(ms, "TOTAL ms", MS, ALWAYS, op->time.ns, "their total time")                            \
    COLUMN(share_pct, "SHARE", PERCENT, ALWAYS, op->share, "of the logged time")                   \
    COLUMN(cumulative_pct, "CUM", PERCENT, 3, op_rows_share(report->groups, line->ns_so_far),      \
           "the shares down to this row")                                                          \
    COLUMN(first_ms, "FIRST ms", MS, HIDDEN, op->first, "the first call")                          \
    COLUMN(min_ms, "MIN ms", MS, HIDDEN, op->min, "the fastest call")                              \
    COLUMN(median_ms, "MEDIAN ms", MS, 8, op->median, "the median call")                           \
    COLUMN(p95_ms, "P95 ms", MS, 3, op->p95, "the 95th percentile")                                \
    COLUMN(max_ms, "MAX ms", MS, HIDDEN, op->max, "the slowest call")                              \
    COLUMN(flops, "FLOPS", COUNT, HIDDEN, op->flops,                                               \
           "floating-point operations of one call; a group's mean")                                \
    COLUMN(bytes, "BYTES", COUNT, HIDDEN, op->bytes,                                               \
           "bytes of one call's tensors; a group's mean")                                          \
    COLUMN(gflops, "GFLOP/s", NUMBER, 6, op->flops > 0 || !row->for_people ? op->gflops : NAN,     \
           "FLOPs over the time, with each op at its median")                                      \
    COLUMN(gbps, "GB/s", NUMBER, 5, op->gbps, "bytes over the same time")                          \
    COLUMN(creates, "CREATES", COUNT, HIDDEN, op->creates, "creations, cache hits included")       \
    COLUMN(create_ms, "CREATE ms", MS, HIDDEN, op->create_ns,                                      \
           "their time, which is not in the total")                                                \
    COLUMN(steady_calls, "STEADY", COUNT, HIDDEN, op->steady_calls, "calls after warm-up")         \
    COLUMN(steady_ms, "STEADY ms", MS, HIDDEN, op->steady_ns, "their total time")                  \
    COLUMN(calls_per_pass, "CALLS/PASS", NUMBER, 5, op->calls_per_pass,                            \
           "calls per pass of one pattern, after warm-up")                                         \
    COLUMN(ms_per_pass, "MEAN ms/PASS", MS, 8, op->ns_per_pass, "their mean time per pass")        \
    COLUMN(line, "LINE", COUNT, HIDDEN, op->bin->first_seen.line, "where its first call is")

#define KEY_COLUMN(id, name, rank, help, value) {name, #id, CELL_TEXT, rank, help},

const Column OPS_COLUMNS[] = {OP_KEYS(KEY_COLUMN) FIGURES(DECLARE_COLUMN) PLACE_KEYS(KEY_COLUMN){
    "bar", "", CELL_BAR, 1, "the share, drawn"}};
const size_t OPS_COLUMN_COUNT = COUNT_OF(OPS_COLUMNS);

// A row of the table: a group, or an op nested in one.
typedef struct {
    const OpRow *group;
    const Children *children;
    int64_t ns_so_far;
} Line;

typedef struct {
    ARRAY(Line) lines;
    const OpsReport *report;
    size_t groups_shown;
    bool lacks_layouts; // so a reorder's shape must tell its direction
} OpsListing;

static void fill_keys(const OpsReport *report, const OpRow *op, size_t first, size_t end,
                      Row *row) {
    for (Key key = (Key)first; key < end; key++)
        row->cells[row->count++] = CELL_OF_TEXT(
            key < OP_KEY_COUNT || key_list_has(&report->by, key) ? op_row_value(op, key) : NULL);
}

static void shorten_keys(const OpsListing *listing, const OpRow *group, Row *row) {
    const OpsReport *report = listing->report;
    const Op *op = group->bin->op;
    bool by_reorder = report->by.count == 1 && report->by.keys[0] == KEY_REORDER;
    row_show(row, key_list_has(&report->by, KEY_MODULE) && !group->bin->span, "module",
             (Label){"in no span"});
    row_show(row, by_reorder && op->op_class != CLASS_REORDER, "reorder", (Label){"not a reorder"});
    if (!row->for_people || report->columns.count)
        return;
    row_show(row, !report->by.count, "kind", op_name(op));
    row_show(row,
             op_row_value(group, KEY_KIND) && op_row_value(group, KEY_SHAPE) &&
                 (is_letter(*op->shape) || listing->lacks_layouts),
             "shape", op_short_shape(op));
}

// An op that ran inside another has only its calls and their time.
static void fill_line(const void *context, size_t index, Row *row) {
    const OpsListing *listing = context;
    const OpsReport *report = listing->report;
    const Line *line = &listing->lines.items[index];
    const Children *inner = line->children;
    Bin bin = inner ? profile_op_bin(report->profile, trace_op(report->profile->trace, inner->op))
                    : (Bin){0};
    const OpRow *op = inner ? &(OpRow){&bin, .time = inner->tally} : line->group;
    fill_keys(report, op, 0, OP_KEY_COUNT, row);
    FIGURES(FILL_COLUMN)
    fill_keys(report, op, OP_KEY_COUNT, KEY_COUNT, row);
    row->cells[row->count++] = CELL_OF_BAR(op->share);
    shorten_keys(listing, op, row);
    row->depth = inner != NULL;
    for (size_t column = OP_KEY_COUNT + 2; inner && column < row->count; column++)
        row->cells[column] = CELL_OF_TEXT(row->for_people ? "" : NULL);
}

static OpsListing list_rows(const OpsReport *report, size_t most, bool with_children) {
    OpsListing listing = {.report = report};
    int64_t ns = 0;
    for (; listing.groups_shown < report->groups->rows.count &&
           (!most || listing.groups_shown < most);
         listing.groups_shown++) {
        const OpRow *group = &report->groups->rows.items[listing.groups_shown];
        ns += group->time.ns;
        ARRAY_PUSH(listing.lines, (Line){group, NULL, ns});
        for (size_t i = 0; with_children && i < group->child_count && i < CHILDREN_SHOWN; i++)
            ARRAY_PUSH(listing.lines, (Line){group, &group->children[i], 0});
    }
    return listing;
}

static Table table_of(const OpsListing *listing, const char *keys) {
    Table table = TABLE_OF(OPS_COLUMNS, listing->lines.count, fill_line, listing);
    table_choose(&table, keys);
    return table;
}

// Released reports have a column for the module even where it is empty.
static Table data_table(const OpsListing *listing) {
    const OpsReport *report = listing->report;
    Table table = table_of(listing, "");
    for (int column = 0; !string_is(OPS_COLUMNS[column].key, "module"); column++)
        choice_add(&table.chosen, column);
    for (Key key = (Key)OP_KEY_COUNT; key < KEY_COUNT; key++)
        table_choose(&table, key == KEY_MODULE || key_list_has(&report->by, key)
                                 ? FORMATTED("%.*s", SLICE_ARGS(key_name(key)))
                                 : "");
    table.exact = report->columns.count > 0;
    table.chosen = table.exact ? report->columns : table.chosen;
    return table;
}

// Only the order of the calls tells attention's tiles from other products.
static bool needs_passes(int column) {
    return column >= 0 &&
           slice_is_one_of(slice_of(OPS_COLUMNS[column].key),
                           "class steady_calls steady_ms calls_per_pass ms_per_pass");
}

bool ops_columns_need_passes(const ColumnChoice *columns, int sort_column) {
    bool needed = needs_passes(sort_column);
    for (size_t i = 0; i < columns->count; i++)
        needed |= needs_passes(columns->items[i]);
    return needed;
}

typedef struct {
    Cell cell;
    size_t index;
    int sign;
} SortKey;

// Text runs from A to Z and numbers from the largest down. What is unknown comes last.
static int by_cell(const void *left, const void *right) {
    const SortKey *a = left;
    const SortKey *b = right;
    int order =
        ORDER(!a->cell.text && isnan(a->cell.number), !b->cell.text && isnan(b->cell.number));
    if (!order)
        order = a->sign * (a->cell.text && b->cell.text ? strverscmp(a->cell.text, b->cell.text)
                                                        : ORDER(b->cell.number, a->cell.number));
    return order ? order : ORDER(a->index, b->index);
}

void ops_sort(const OpsReport *report) {
    size_t count = report->groups->rows.count;
    if ((report->sort_column < 0 && !report->sort_reversed) || !count)
        return;
    OpRow *groups = report->groups->rows.items;
    AUTO_FREE OpRow *unsorted = alloc_copy(groups, count, sizeof *groups);
    AUTO_FREE SortKey *keys = alloc_zeroed(count, sizeof *keys);
    AUTO_FREE OpsListing listing = list_rows(report, 0, false);
    Table table = table_of(&listing, "ms");
    int column = report->sort_column < 0 ? table.chosen.items[0] : report->sort_column;
    Row row;
    for (size_t i = 0; i < count; i++) {
        table_row(&table, i, false, &row);
        keys[i] = (SortKey){row.cells[column], i, report->sort_reversed ? -1 : 1};
    }
    array_sort(keys, count, sizeof *keys, by_cell);
    for (size_t i = 0; i < count; i++)
        groups[i] = unsorted[keys[i].index];
}

static Table usual_table(const OpsListing *listing) {
    const OpsReport *report = listing->report;
    Table table = table_of(listing, "");
    for (size_t i = 0; i < report->by.count; i++)
        table_choose(&table, FORMATTED("%.*s", SLICE_ARGS(key_name(report->by.keys[i]))));
    for (int column = report->by.count ? OP_KEY_COUNT : 0; column < (int)OPS_COLUMN_COUNT;
         column++) {
        bool is_unknown =
            slice_ends(slice_of(OPS_COLUMNS[column].key), "_per_pass") && !report->groups->pattern;
        if ((OPS_COLUMNS[column].rank && !is_unknown) || column == report->sort_column)
            choice_add(&table.chosen, column);
    }
    return table;
}

static void add_row_extras(const void *context, size_t index, cJSON *object) {
    const OpsListing *listing = context;
    const OpsReport *report = listing->report;
    const OpRow *group = listing->lines.items[index].group;
    if (report->snapshot)
        saved_add_row(object, report->snapshot, group->bin->op);
    if (!group->child_count)
        return;
    OpsListing nested = {.report = report};
    for (size_t i = 0; i < group->child_count; i++)
        ARRAY_PUSH(nested.lines, (Line){group, &group->children[i], 0});
    json_add_table(object, "children", table_of(&nested, "kind class impl dtype shape calls ms"));
    free(nested.lines.items);
}

static void print_json(FILE *out, const OpsReport *report, const Table *table) {
    cJSON *document = overview_json(report->profile->trace);
    json_add_flag(document, "baseline", report->snapshot != NULL);
    cJSON *steady = json_add_object(document, "steady");
    json_add_number(steady, "passes", profile_steady_passes(report->profile));
    json_add_text(document, "pattern",
                  report->groups->pattern ? report->groups->pattern->name : NULL);
    if (report->snapshot)
        saved_add_steady(steady, report->snapshot);
    json_write_with_rows(out, document, *table, add_row_extras);
}

static void print_remainder(Page *page, const OpsListing *listing, const char *advice) {
    const OpRows *groups = listing->report->groups;
    int64_t ns = 0;
    for (size_t i = listing->groups_shown; i < groups->rows.count; i++)
        ns += groups->rows.items[i].time.ns;
    if (listing->groups_shown < groups->rows.count) {
        page->gap_due = page->format == FORMAT_MARKDOWN;
        page_text(page, "and %s with %s (%s); %s",
                  COUNTED(groups->rows.count - listing->groups_shown, "more row"), DURATION(ns),
                  PERCENT(op_rows_share(groups, ns)), advice);
        page_gap(page);
    }
}

static void print_scope(Page *page, const OpsReport *report) {
    const OpRows *rows = report->groups;
    double passes = profile_steady_passes(report->profile);
    if (report->steady_only)
        page_text(page, "After warm-up only: %s%s.", DURATION(rows->whole_ns),
                  isnan(passes) ? "" : FORMATTED(" in %s", COUNTED(passes, "pass")));
    if (rows->pattern && report->profile->main->patterns.count > 1)
        page_text(page, "Figures per pass are those of %s; --pattern NAME picks another pattern.",
                  rows->pattern->name);
}

void ops_print(Page *page, const OpsReport *report) {
    bool for_people = page_is_for_people(page);
    AUTO_FREE OpsListing listing =
        list_rows(report, report->top || !for_people ? report->top : SCREENFUL, for_people);
    Table table =
        for_people && !report->columns.count ? usual_table(&listing) : data_table(&listing);
    if (page->format == FORMAT_JSON) {
        print_json(page->out, report, &table);
    } else {
        PAGE_DESCRIBE(page, describe_coverage, report->profile->trace);
        print_scope(page, report);
        table_print(page, table);
        print_remainder(page, &listing, "--top all shows them");
        if (listing.lines.count > listing.groups_shown)
            page_text(page, "Indented rows ran inside the row above, and are not counted again.");
    }
}

void ops_print_brief(Page *page, const OpsReport *report) {
    AUTO_FREE OpsListing listing = list_rows(report, report->top, false);
    listing.lacks_layouts = true;
    Table table = table_of(&listing, "kind impl shape calls ms share_pct median_ms bar");
    if (report->groups->whole_ns != trace_logged(report->profile->trace).ns)
        page_text(page, "After set-up and warm-up, the logged calls take %s:",
                  DURATION(report->groups->whole_ns));
    table_print(page, table);
    print_remainder(page, &listing, "see dnnlens ops");
}

void ops_add_json(cJSON *document, const char *key, const OpsReport *report, bool for_page) {
    AUTO_FREE OpsListing listing = list_rows(report, report->top, false);
    Table table = for_page ? table_of(&listing, "kind class impl dtype layout shape calls ms "
                                                "share_pct median_ms p95_ms gflops gbps")
                           : data_table(&listing);
    table.labelled = for_page;
    json_add_table(document, key, table);
}
