#include "report/diff.h"

#include <sys/param.h>

#include "report/diff_text.h"

enum { SHAPES_SHOWN = 3 };

#define LINES(COLUMN)                                                                              \
    COLUMN(label, "OP", TEXT, ALWAYS,                                                              \
           entry ? row_keep(row, shape_label(diff, entry)) : line->label)                          \
    COLUMN(kind, "", TEXT, HIDDEN, entry ? entry->values[KEY_KIND] : kind_of(diff, line->row))     \
    COLUMN(shape, "", TEXT, HIDDEN, entry ? entry->values[KEY_SHAPE] : NULL)                       \
    COLUMN(before_calls, "", COUNT, HIDDEN, change->calls[BEFORE])                                 \
    COLUMN(after_calls, "", COUNT, HIDDEN, change->calls[AFTER])                                   \
    COLUMN(before_ms, "", MS, HIDDEN, change->total[BEFORE])                                       \
    COLUMN(after_ms, "", MS, HIDDEN, change->total[AFTER])                                         \
    COLUMN(before_share_pct, "", PERCENT, HIDDEN, diff_share(diff, change, BEFORE))                \
    COLUMN(after_share_pct, "", PERCENT, HIDDEN, diff_share(diff, change, AFTER))                  \
    COLUMN(before_steady_ms, "BEFORE", MS, ALWAYS, before)                                         \
    COLUMN(after_steady_ms, "AFTER", MS, ALWAYS, after)                                            \
    COLUMN(change_ms, "CHANGE", MS, 7, after - before)                                             \
    COLUMN(change_pct, "%", CHANGE, 8, change_relative(change))                                    \
    COLUMN(p_value, "", NUMBER, HIDDEN, change->p_value)                                           \
    COLUMN(verdict, "VERDICT", TEXT, ALWAYS,                                                       \
           row->for_people ? words : verdict_name(change->verdict))                                \
    COLUMN(changed, "WHAT CHANGED", LABEL, 6, shape ? what_changed(diff, shape) : (Label){""})     \
    COLUMN(verdict_words, "", TEXT, HIDDEN, words)

// A row, one of its shapes, or a line of the account that closes the table.
typedef struct {
    const char *label;
    const Change *change;
    const DiffRow *row;
    const DiffShape *shape;
} Line;

typedef struct {
    ARRAY(Line) lines;
    const Diff *diff;
} DiffListing;

static Label what_changed(const Diff *diff, const DiffShape *shape) {
    AutoText text = {0};
    const double *calls = shape->change.steady_calls;
    double per_pass[SIDES] = {diff_calls_per_pass(diff, &shape->change, BEFORE),
                              diff_calls_per_pass(diff, &shape->change, AFTER)};
    if (calls[BEFORE] > 0 && calls[AFTER] > 0 &&
        fabs(per_pass[AFTER] / per_pass[BEFORE] - 1) > 0.01)
        text_printf(&text, "%.4g -> %.4g calls per pass", per_pass[BEFORE], per_pass[AFTER]);
    if (!verdict_is_one_sided(shape->change.verdict))
        diff_describe_shape(shape, &text);
    for (int side = BEFORE; side < SIDES; side++) {
        if (change_is_one_stall(&shape->change, side))
            text_join(&text, "; ", "mostly one stall %s", side == BEFORE ? "before" : "after");
    }
    return label_printf("%s", text_string(&text));
}

// A row has a kind when all of its shapes do.
static const char *kind_of(const Diff *diff, const DiffRow *row) {
    if (!row || (diff->by.count == 1 && diff->by.keys[0] == KEY_KIND))
        return row ? row->label : NULL;
    const char *kind = diff_shape_entry(row->shapes)->values[KEY_KIND];
    for (size_t i = 1; kind && i < row->shape_count; i++)
        kind = string_is(kind, diff_shape_entry(&row->shapes[i])->values[KEY_KIND]) ? kind : NULL;
    return kind;
}

// A reorder's row holds every direction between the layouts, so it is named for none.
static Label matched_shape(const Op *op) {
    return op->op_kind == KIND_REORDER ? label_printf("%s", op->shape) : op_short_shape(op);
}

static Label matched_label(const Op *op) {
    return label_printf("%s%s%s", op_name(op).text, *op->shape ? " " : "", matched_shape(op).text);
}

static Label shape_label(const Diff *diff, const Entry *entry) {
    bool row_names_it =
        key_list_has(&diff->by, KEY_KIND) && string_is(op_name(entry->op).text, entry->op->kind);
    return row_names_it ? matched_shape(entry->op) : matched_label(entry->op);
}

static void fill_line(const void *context, size_t index, Row *row) {
    const DiffListing *listing = context;
    const Diff *diff = listing->diff;
    const Line *line = &listing->lines.items[index];
    const Change *change = line->change;
    const Entry *entry = line->shape ? diff_shape_entry(line->shape) : NULL;
    const DiffShape *shape = line->shape ? line->shape : line->row ? line->row->shapes : NULL;
    const char *words = change == &diff->unlogged ? "" : diff_verdict_words(diff, change);
    double before = diff_steady_time(diff, change, BEFORE);
    double after = diff_steady_time(diff, change, AFTER);
    LINES(FILL_COLUMN)
    row->depth = entry != NULL;
    row_blank(row, !entry && line->row && line->row->shape_count > 1, "changed");
}

static void list_rows(DiffListing *listing, size_t rows, size_t shapes) {
    const Diff *diff = listing->diff;
    for (size_t r = 0; r < diff->rows.count && r < rows; r++) {
        const DiffRow *row = &diff->rows.items[r];
        ARRAY_PUSH(listing->lines, (Line){row->label, &row->change, row, NULL});
        // A row with one shape is that shape.
        for (size_t i = 0; i < row->shape_count && i < shapes && row->shape_count > 1; i++)
            ARRAY_PUSH(listing->lines, (Line){NULL, &row->shapes[i].change, row, &row->shapes[i]});
    }
}

static void list_account(DiffListing *listing) {
    const Diff *diff = listing->diff;
    ARRAY_PUSH(listing->lines,
               (Line){diff->per_pass || diff->same_work ? "all logged calls" : "calls in both runs",
                      &diff->logged, NULL, NULL});
    if (!diff_has_wall(diff))
        return;
    ARRAY_PUSH(listing->lines, (Line){diff->overlaps ? "unlogged, less overlap" : "unlogged",
                                      &diff->unlogged, NULL, NULL});
    ARRAY_PUSH(listing->lines, (Line){diff_wall_name(diff), &diff->wall, NULL, NULL});
}

static void list_patterns(DiffListing *listing) {
    FOR_EACH (pattern, listing->diff->patterns)
        ARRAY_PUSH(listing->lines, (Line){pattern->name, &pattern->change, NULL, NULL});
}

static Table table_of(const DiffListing *listing) {
    return TABLE(LINES, listing->lines.count, fill_line, listing);
}

static void add_side(cJSON *object, const Snapshot *snapshot) {
    json_add_text(object, "name", snapshot->name);
    json_add_number(object, "runs", (double)MAX(snapshot->runs, 1));
    json_add_number(object, "steady_passes", snapshot->passes);
    json_add_ms(object, "logged_ms", snapshot->logged);
    json_add_ms(object, "unlogged_ms", snapshot->unlogged);
    json_add_ms(object, "span_ms", snapshot->elapsed);
}

static void add_classes(cJSON *array, const UnloggedClasses *classes) {
    FOR_EACH (row, *classes) {
        cJSON *object = json_append_object(array);
        json_add_text(object, "class", wall_class_name(row->wall_class));
        json_add_ms(object, "before_ms", row->ns[BEFORE]);
        json_add_ms(object, "after_ms", row->ns[AFTER]);
        json_add_flag(object, "moved", row->moved);
    }
}

cJSON *diff_json(const Diff *diff, size_t top) {
    cJSON *document = json_document_new();
    add_side(json_add_object(document, "before"), diff->sides[BEFORE]);
    add_side(json_add_object(document, "after"), diff->sides[AFTER]);
    json_add_text(document, "basis", diff->per_pass ? "pass" : "call");
    json_add_percent(document, "threshold_pct", diff->standard.threshold);
    json_add_text(document, "regression", diff_regression_name(diff));
    JSON_DESCRIBE(document, "outcome", diff_describe_outcome, diff);
    causes_json(document, diff, verdict_is_change(diff_whole(diff)->verdict));
    JSON_DESCRIBE(document, "totals", diff_describe_totals, diff);
    JSON_DESCRIBE(document, "method", diff_describe_basis, diff);
    JSON_DESCRIBE(document, "environment_changes", diff_describe_environment, diff);
    AUTO_FREE DiffListing listing = {.diff = diff};
    list_account(&listing);
    Table table = table_of(&listing);
    table_choose(
        &table,
        "label before_steady_ms after_steady_ms change_ms change_pct verdict verdict_words");
    json_add_table(document, "account", table);
    listing.lines.count = 0;
    list_patterns(&listing);
    table.row_count = listing.lines.count;
    json_add_table(document, "patterns", table);
    add_classes(json_add_array(document, "unlogged_classes"), &diff->classes);
    cJSON *rows = json_add_array(document, "rows");
    for (size_t r = 0; r < MIN(diff->rows.count, top); r++) {
        const DiffRow *row = &diff->rows.items[r];
        listing.lines.count = 0;
        ARRAY_PUSH(listing.lines, (Line){row->label, &row->change, row, NULL});
        for (size_t i = 0; i < MIN(row->shape_count, top); i++)
            ARRAY_PUSH(listing.lines, (Line){NULL, &row->shapes[i].change, row, &row->shapes[i]});
        table = table_of(&listing);
        cJSON *object = json_row(table, 0);
        cJSON *shapes = json_add_array(object, "shapes");
        for (size_t i = 1; i < table.row_count; i++)
            cJSON_AddItemToArray(shapes, json_row(table, i));
        cJSON_AddItemToArray(rows, object);
    }
    return document;
}

static void print_one_sided(Page *page, const Diff *diff, Verdict verdict) {
    AutoText text = {0};
    size_t count = 0;
    FOR_EACH (shape, diff->shapes) {
        if (shape->change.verdict != verdict || count++ >= SHAPES_SHOWN)
            continue;
        text_join(&text, ", ", "%s", matched_label(diff_shape_entry(shape)->op).text);
    }
    if (count)
        page_text(page, "%s %s: %s%s.", COUNTED(count, "op"), verdict_name(verdict),
                  text_string(&text),
                  count > SHAPES_SHOWN ? " and others; --top all lists them" : "");
}

void diff_print(Page *page, const Diff *diff, size_t top) {
    if (page->format == FORMAT_JSON) {
        json_write(page->out, diff_json(diff, top ? top : SIZE_MAX));
        return;
    }
    AUTO_FREE DiffListing listing = {.diff = diff};
    list_rows(&listing, top ? top : SIZE_MAX,
              page->format == FORMAT_CSV ? 0
              : top                      ? top
                                         : SHAPES_SHOWN);
    if (page->format != FORMAT_CSV)
        list_account(&listing);
    Table table = table_of(&listing);
    if (diff->rows.count) {
        PAGE_DESCRIBE(page, diff_describe_outcome, diff);
        causes_print(page, diff, verdict_is_change(diff_whole(diff)->verdict));
    }
    AutoText changes = {0};
    diff_describe_environment(diff, &changes);
    if (changes.length)
        page_text(page, "The environment differs: %s", changes.data);
    table_print(page, table);
    listing.lines.count = 0;
    list_patterns(&listing);
    if (listing.lines.count && page->format != FORMAT_CSV) {
        table.row_count = listing.lines.count;
        page_heading(page, INK_BOLD, "A pass of each pattern", "");
        table_print(page, table);
    }
    print_one_sided(page, diff, VERDICT_ADDED);
    print_one_sided(page, diff, VERDICT_REMOVED);
    PAGE_DESCRIBE(page, diff_describe_totals, diff);
    PAGE_DESCRIBE(page, diff_describe_basis, diff);
}
