#include "report/ops.h"

#include "report/overview.h"
#include "report/saved.h"

enum { SCREENFUL = 30, CHILDREN_SHOWN = 5 };

// The first columns are the keys, in the order of Key.
enum {
    COL_CALLS = OP_KEY_COUNT,
    COL_MS,
    COL_SHARE,
    COL_CUMULATIVE,
    COL_FIRST,
    COL_MIN,
    COL_MEDIAN,
    COL_P95,
    COL_MAX,
    COL_FLOPS,
    COL_BYTES,
    COL_GFLOPS,
    COL_GBPS,
    COL_CREATES,
    COL_CREATE_MS,
    COL_STEADY_CALLS,
    COL_STEADY_MS,
    COL_CALLS_PER_PASS,
    COL_MS_PER_PASS,
    COL_LINE,
    COL_PLACES, // the keys of places, in their order
    COL_BAR = COL_PLACES + KEY_COUNT - OP_KEY_COUNT,
};

#define KEY_COLUMN(id, name, rank, help, value) [KEY_##id] = {name, #id, CELL_TEXT, rank, help},

#define PLACE_COLUMN(id, name, rank, help, value)                                                  \
    [COL_PLACES + KEY_##id - OP_KEY_COUNT] = {name, #id, CELL_TEXT, rank, help},

const Column OPS_COLUMNS[] = {
    [COL_CALLS] = {"calls", "CALLS", CELL_COUNT, ALWAYS, "top-level calls"},
    [COL_MS] = {"ms", "TOTAL ms", CELL_MS, ALWAYS, "their total time"},
    [COL_SHARE] = {"share_pct", "SHARE", CELL_PERCENT, ALWAYS, "of the logged time"},
    [COL_CUMULATIVE] = {"cumulative_pct", "CUM", CELL_PERCENT, 3, "the shares down to this row"},
    [COL_FIRST] = {"first_ms", "FIRST ms", CELL_MS, HIDDEN, "the first call"},
    [COL_MIN] = {"min_ms", "MIN ms", CELL_MS, HIDDEN, "the fastest call"},
    [COL_MEDIAN] = {"median_ms", "MEDIAN ms", CELL_MS, 8, "the median call"},
    [COL_P95] = {"p95_ms", "P95 ms", CELL_MS, 3, "the 95th percentile"},
    [COL_MAX] = {"max_ms", "MAX ms", CELL_MS, HIDDEN, "the slowest call"},
    [COL_FLOPS] = {"flops", "FLOPS", CELL_COUNT, HIDDEN,
                   "floating-point operations of one call; a group's mean"},
    [COL_BYTES] = {"bytes", "BYTES", CELL_COUNT, HIDDEN,
                   "bytes of one call's tensors; a group's mean"},
    [COL_GFLOPS] = {"gflops", "GFLOP/s", CELL_NUMBER, 6,
                    "FLOPs over the time, with each op at its median"},
    [COL_GBPS] = {"gbps", "GB/s", CELL_NUMBER, 5, "bytes over the same time"},
    [COL_CREATES] = {"creates", "CREATES", CELL_COUNT, HIDDEN, "creations, cache hits included"},
    [COL_CREATE_MS] = {"create_ms", "CREATE ms", CELL_MS, HIDDEN,
                       "their time, which is not in the total"},
    [COL_STEADY_CALLS] = {"steady_calls", "STEADY", CELL_COUNT, HIDDEN, "calls in steady passes"},
    [COL_STEADY_MS] = {"steady_ms", "STEADY ms", CELL_MS, HIDDEN, "their total time"},
    [COL_CALLS_PER_PASS] = {"calls_per_pass", "CALLS/PASS", CELL_NUMBER, 5,
                            "calls per pass of one pattern, after warm-up"},
    [COL_MS_PER_PASS] = {"ms_per_pass", "MEAN ms/PASS", CELL_MS, 8, "their mean time per pass"},
    [COL_LINE] = {"line", "LINE", CELL_COUNT, HIDDEN, "where its first call is"},

    [COL_BAR] = {"bar", "", CELL_BAR, 1, "the share, drawn"},
    OP_KEYS(KEY_COLUMN) PLACE_KEYS(PLACE_COLUMN)};

const size_t OPS_COLUMN_COUNT = COUNT_OF(OPS_COLUMNS);

// A row of the table: a group, or an op nested in one.
typedef struct {
    const OpRow *group;
    const Children *children;
    int64_t ns_so_far;
} Line;

typedef struct {
    const OpsReport *report;
    ARRAY(Line) lines;
    size_t groups_shown;
} OpsListing;

static int column_of(Key key) {
    return (int)(key < OP_KEY_COUNT ? key : COL_PLACES + key - OP_KEY_COUNT);
}

static void fill_keys(const OpsReport *report, const OpRow *group, Row *row) {
    for (Key key = 0; key < KEY_COUNT; key++) {
        if (key < OP_KEY_COUNT || key_list_has(&report->by, key))
            row_text(row, column_of(key), op_row_value(group, key));
    }
    if (row->for_people && key_list_has(&report->by, KEY_MODULE) && !group->bin->span)
        row_text(row, column_of(KEY_MODULE), "in no span");
    if (row->for_people && report->by.count == 1 && report->by.keys[0] == KEY_REORDER &&
        group->bin->op->op_class != CLASS_REORDER)
        row_text(row, KEY_REORDER, "not a reorder");
    if (!row->for_people || report->columns.count)
        return;
    if (!(group->mixed & (1U << KEY_KIND | 1U << KEY_ALG | 1U << KEY_PROP)) && !report->by.count)
        row_label(row, KEY_KIND, op_name(group->bin->op));
    if (!(group->mixed & (1U << KEY_KIND | 1U << KEY_SHAPE)) && is_letter(*group->bin->op->shape))
        row_label(row, KEY_SHAPE, op_short_shape(group->bin->op));
}

static void fill_group(const OpsReport *report, const OpRow *group, Row *row) {

    bool logs_creations =
        report->profile->trace->created.calls + report->profile->trace->compiled.calls &&
        !key_list_has_places(&report->by);
    fill_keys(report, group, row);
    const double numbers[] = {
        [COL_CALLS] = (double)group->time.calls,
        [COL_MS] = (double)group->time.ns,
        [COL_SHARE] = group->share,
        [COL_CUMULATIVE] = NAN,
        [COL_FIRST] = group->first,
        [COL_MIN] = group->min,
        [COL_MEDIAN] = group->median,
        [COL_P95] = group->p95,
        [COL_MAX] = group->max,
        [COL_FLOPS] = group->flops,
        [COL_BYTES] = group->bytes,
        [COL_GFLOPS] = group->flops > 0 || !row->for_people ? group->gflops : NAN,
        [COL_GBPS] = group->gbps,
        [COL_CREATES] = logs_creations ? (double)group->created.calls : NAN,
        [COL_CREATE_MS] = logs_creations ? (double)group->created.ns : NAN,
        [COL_STEADY_CALLS] = report->groups->has_steady ? (double)group->steady.calls : NAN,
        [COL_STEADY_MS] = report->groups->has_steady ? (double)group->steady.ns : NAN,
        [COL_CALLS_PER_PASS] = group->calls_per_pass,
        [COL_MS_PER_PASS] = group->ns_per_pass,
        [COL_LINE] = (double)group->first_seen.line,

    };
    for (int column = OP_KEY_COUNT; column < COL_PLACES; column++)
        row_number(row, column, numbers[column]);
    row_number(row, COL_BAR, group->share);
}

static void fill_child(const OpsReport *report, const Children *children, Row *row) {
    Bin bin = profile_op_bin(report->profile, trace_op(report->profile->trace, children->op));
    fill_keys(report, &(OpRow){.bin = &bin}, row);
    for (int column = OP_KEY_COUNT; row->for_people && column <= COL_BAR; column++)
        row_text(row, column, column == COL_CALLS || column == COL_MS ? NULL : "");
    row_number(row, COL_CALLS, (double)children->tally.calls);
    row_number(row, COL_MS, (double)children->tally.ns);
    row->depth = 1;
}

static void fill_line(const void *context, size_t index, Row *row) {
    const OpsListing *listing = context;
    const Line *line = &listing->lines.items[index];
    if (line->children) {
        fill_child(listing->report, line->children, row);
    } else {
        fill_group(listing->report, line->group, row);
        row_number(row, COL_CUMULATIVE, op_rows_share(listing->report->groups, line->ns_so_far));
    }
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

static Table table_of(const OpsListing *listing) {
    const OpsReport *report = listing->report;
    Table table = {OPS_COLUMNS,
                   OPS_COLUMN_COUNT,
                   listing->lines.count,
                   fill_line,
                   listing,
                   report->columns,
                   .exact = report->columns.count > 0};
    // Released reports have a column for the module even where it is empty.
    for (int column = 0; !table.exact && column < COL_PLACES; column++)
        choice_add(&table.chosen, column);
    for (Key key = (Key)OP_KEY_COUNT; !table.exact && key < KEY_COUNT; key++) {
        if (key == KEY_MODULE || key_list_has(&report->by, key))
            choice_add(&table.chosen, column_of(key));
    }
    return table;
}

// Only the order of the calls tells attention's tiles from other products.
static bool column_needs_passes(int column) {
    return column == KEY_CLASS || column == COL_STEADY_CALLS || column == COL_STEADY_MS ||
           column == COL_CALLS_PER_PASS || column == COL_MS_PER_PASS;
}

bool ops_columns_need_passes(const ColumnChoice *columns, int sort_column) {
    bool needed = column_needs_passes(sort_column);
    for (size_t i = 0; i < columns->count; i++)
        needed |= column_needs_passes(columns->items[i]);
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
    OpRow *unsorted = alloc_copy(groups, count, sizeof *groups);
    SortKey *keys = alloc_zeroed(count, sizeof *keys);
    OpsListing listing = list_rows(report, 0, false);
    Table table = table_of(&listing);
    Row row;
    for (size_t i = 0; i < count; i++) {
        table_row(&table, i, false, &row);
        keys[i] = (SortKey){row.cells[report->sort_column < 0 ? COL_MS : report->sort_column], i,
                            report->sort_reversed ? -1 : 1};
    }
    array_sort(keys, count, sizeof *keys, by_cell);
    for (size_t i = 0; i < count; i++)
        groups[i] = unsorted[keys[i].index];
    free(listing.lines.items);
    free(keys);
    free(unsorted);
}

static ColumnChoice usual_columns(const OpsReport *report) {
    ColumnChoice chosen = {0};
    for (size_t i = 0; i < report->by.count; i++)
        choice_add(&chosen, column_of(report->by.keys[i]));
    for (int column = report->by.count ? OP_KEY_COUNT : 0; column <= COL_BAR; column++) {
        bool per_pass = column == COL_CALLS_PER_PASS || column == COL_MS_PER_PASS;
        if ((OPS_COLUMNS[column].rank && !(per_pass && !report->groups->pattern)) ||
            (column == report->sort_column && column != COL_BAR))
            choice_add(&chosen, column);
    }
    return chosen;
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
    Table table = table_of(&nested);
    table.chosen =
        (ColumnChoice){{KEY_KIND, KEY_CLASS, KEY_IMPL, KEY_DTYPE, KEY_SHAPE, COL_CALLS, COL_MS}, 7};
    json_add_table(object, "children", &table);
    free(nested.lines.items);
}

static void print_json(FILE *out, const OpsReport *report, const Table *table) {
    cJSON *document = json_document_new();
    overview_json(document, report->profile->trace);
    json_add_flag(document, "baseline", report->snapshot != NULL);
    cJSON *steady = json_add_object(document, "steady");
    json_add_number(steady, "passes", profile_steady_passes(report->profile));
    json_add_text(document, "pattern",
                  report->groups->pattern ? report->groups->pattern->name : NULL);
    if (report->snapshot)
        saved_add_steady(steady, report->snapshot);
    json_write_with_rows(out, document, table, add_row_extras);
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
        page_text(page, "Steady state only: %s%s.", DURATION(rows->whole_ns),
                  isnan(passes) ? "" : FORMATTED(" in %s", COUNTED(passes, "pass")));
    if (rows->pattern && report->profile->main->patterns.count > 1)
        page_text(page, "Figures per pass are those of %s; --pattern NAME picks another pattern.",
                  rows->pattern->name);
}

void ops_print(Page *page, const OpsReport *report) {
    bool for_people = page_is_for_people(page);
    OpsListing listing =
        list_rows(report, report->top || !for_people ? report->top : SCREENFUL, for_people);
    Table table = table_of(&listing);
    if (for_people && !table.exact)
        table.chosen = usual_columns(report);
    if (page->format == FORMAT_JSON) {
        print_json(page->out, report, &table);
    } else {
        overview_print(page, report->profile->trace, false);
        print_scope(page, report);
        table_print(page, &table);
        print_remainder(page, &listing, "--top all shows them");
        if (listing.lines.count > listing.groups_shown)
            page_text(page, "Indented rows ran inside the row above, and are not counted again.");
    }
    free(listing.lines.items);
}

void ops_print_brief(Page *page, const OpsReport *report) {
    OpsListing listing = list_rows(report, report->top, false);
    Table table = table_of(&listing);
    table.chosen = (ColumnChoice){
        {KEY_KIND, KEY_IMPL, KEY_SHAPE, COL_CALLS, COL_MS, COL_SHARE, COL_MEDIAN, COL_BAR}, 8};
    if (report->groups->whole_ns != trace_logged(report->profile->trace).ns)
        page_text(page, "After set-up and warm-up, the logged calls take %s:",
                  DURATION(report->groups->whole_ns));
    table_print(page, &table);
    print_remainder(page, &listing, "see dnnlens ops");
    free(listing.lines.items);
}

void ops_add_json(cJSON *document, const char *key, const OpsReport *report) {
    OpsListing listing = list_rows(report, report->top, false);
    Table table = table_of(&listing);
    json_add_table(document, key, &table);
    free(listing.lines.items);
}

void ops_add_for_page(cJSON *document, const char *key, const OpsReport *report) {
    OpsListing listing = list_rows(report, report->top, false);
    Table table = table_of(&listing);
    table.chosen =
        (ColumnChoice){{KEY_KIND, KEY_CLASS, KEY_IMPL, KEY_DTYPE, KEY_LAYOUT, KEY_SHAPE, COL_CALLS,
                        COL_MS, COL_SHARE, COL_MEDIAN, COL_P95, COL_GFLOPS, COL_GBPS},
                       13};
    table.labelled = true;
    json_add_table(document, key, &table);
    free(listing.lines.items);
}
