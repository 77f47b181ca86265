#include "report/table.h"

#include <libsmartcols.h>
#include <sys/param.h>

#include "base/array.h"

enum { SPACING = 2, TREE_INDENT = 2, NARROWEST_TEXT = 8, WIDEST_TEXT = 1000 };

typedef struct {
    ColumnChoice shown;
    size_t widths[MOST_COLUMNS];
    bool is_tree;
} Layout;

static size_t total_width(const Layout *layout) {
    size_t total = 0;
    for (size_t i = 0; i < layout->shown.count; i++)
        total += layout->widths[layout->shown.items[i]] + (i ? SPACING : 0);
    return total;
}

static void drop_column(Layout *layout, size_t position) {
    layout->shown.count--;
    memmove(layout->shown.items + position, layout->shown.items + position + 1,
            layout->shown.count - position);
}

static Layout measure(const Page *page, const Table *table) {
    Layout layout = {.shown = table_shown(table, true)};
    bool filled[MOST_COLUMNS] = {false};
    Row row;
    for (size_t index = 0; index < table->row_count; index++) {
        table_row(table, index, true, &row);
        layout.is_tree |= row.depth > 0;
        for (size_t i = 0; i < layout.shown.count; i++) {
            size_t column = layout.shown.items[i];
            Label room;
            const char *text =
                cell_text(&table->columns[column], row.cells[column], page->unicode, &room);
            size_t width = text_width(slice_of(text)) + (i == 0 ? row.depth * TREE_INDENT : 0);
            layout.widths[column] =
                MAX(layout.widths[column],
                    MAX(MIN(width, (size_t)WIDEST_TEXT), strlen(table->columns[column].heading)));
            filled[column] |=
                *text && (row.cells[column].text || table->columns[column].type != CELL_TEXT);
        }
    }
    for (size_t i = layout.shown.count; !table->exact && i-- > 1;) {
        if (!filled[layout.shown.items[i]])
            drop_column(&layout, i);
    }
    return layout;
}

static void fit(Layout *layout, const Table *table, size_t width) {
    for (uint8_t rank = 0; !table->exact && rank < ALWAYS; rank++) {
        for (size_t i = layout->shown.count; i-- > 1 && total_width(layout) > width;) {
            if (table->columns[layout->shown.items[i]].rank == rank)
                drop_column(layout, i);
        }
    }
    // Then the widest text gives way. Numbers are never cut.
    while (total_width(layout) > width) {
        size_t *widest = &(size_t){NARROWEST_TEXT};
        for (size_t i = 0; i < layout->shown.count; i++) {
            size_t column = layout->shown.items[i];
            if (table->columns[column].type == CELL_TEXT && layout->widths[column] > *widest)
                widest = &layout->widths[column];
        }
        if (*widest == NARROWEST_TEXT)
            break;
        --*widest;
    }
}

// A cut cell ends in a mark, so that part of a shape is not taken for all of it.
static const char *shortened(const char *whole, size_t width, bool unicode, Text *cut) {
    if (text_width(slice_of(whole)) <= width)
        return whole;
    size_t length = 0;
    for (size_t cells = 0; (whole[length] & 0xc0) == 0x80 || ++cells < width;)
        length++;
    text_truncate(cut, 0);
    text_printf(cut, "%.*s%s", (int)length, whole, unicode ? "\u2026" : "~");
    return text_string(cut);
}

static void add_lines(struct libscols_table *grid, const Page *page, const Table *table,
                      const Layout *layout) {
    AUTO_FREE ARRAY(struct libscols_line *) latest = {0}; // by depth
    AutoText cut = {0};
    Row row;
    for (size_t index = 0; index < table->row_count; index++) {
        table_row(table, index, true, &row);
        ARRAY_EXTEND(latest, row.depth + 1);
        struct libscols_line *line = latest.items[row.depth] = alloc_checked(
            scols_table_new_line(grid, row.depth ? latest.items[row.depth - 1] : NULL));
        for (size_t i = 0; i < layout->shown.count; i++) {
            size_t column = layout->shown.items[i];
            size_t indent = i == 0 ? row.depth * TREE_INDENT : 0;
            size_t width = MAX(layout->widths[column], indent + 1) - indent;
            Label room;
            scols_line_set_data(line, i,
                                shortened(cell_text(&table->columns[column], row.cells[column],
                                                    page->unicode, &room),
                                          width, page->unicode, &cut));
        }
    }
}

void terminal_table_print(const Page *page, const Table *table) {
    Layout layout = measure(page, table);
    if (page->width)
        fit(&layout, table, page->width);
    struct libscols_table *grid = alloc_checked(scols_new_table());
    scols_table_set_termforce(grid, SCOLS_TERMFORCE_NEVER);
    scols_table_set_column_separator(grid, "  ");
    scols_table_enable_ascii(grid, !page->unicode);
    for (size_t i = 0; i < layout.shown.count; i++) {
        const Column *column = &table->columns[layout.shown.items[i]];
        int flags = (column->type == CELL_TEXT || column->type == CELL_BAR ? 0 : SCOLS_FL_RIGHT) |
                    (i == 0 && layout.is_tree ? SCOLS_FL_TREE : 0);
        alloc_checked(scols_table_new_column(grid, column->heading, 0, flags));
    }
    add_lines(grid, page, table, &layout);
    char *printed = NULL;
    scols_print_table_to_string(grid, &printed);
    bool heading = page->colour;
    for (Slice lines = slice_of(alloc_checked(printed)); lines.length; heading = false) {
        Slice line = slice_take(&lines, '\n');
        while (slice_ends(line, " "))
            line.length--;
        fprintf(page->out, heading ? "\x1b[1m%.*s\x1b[0m\n" : "%.*s\n", SLICE_ARGS(line));
    }
    free(printed);
    scols_unref_table(grid);
}
