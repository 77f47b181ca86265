#include "report/rows.h"

#include <sys/param.h>

const char *row_keep(Row *row, Label label) {
    row->labels[row->label_count] = label;
    return row->labels[row->label_count++].text;
}

static int column_named(const Column *columns, Slice key) {
    int column = 0;
    while (!slice_is(key, columns[column].key))
        column++;
    return column;
}

void row_show(Row *row, bool condition, const char *key, Label label) {
    if (row->for_people && condition)
        row->cells[column_named(row->columns, slice_of(key))].text =
            *label.text ? row_keep(row, label) : "";
}

void table_choose(Table *table, const char *keys) {
    for (Slice rest = slice_of(keys); rest.length;)
        choice_add(&table->chosen, column_named(table->columns, slice_take(&rest, ' ')));
}

void table_row(const Table *table, size_t index, bool for_people, Row *row) {
    row->columns = table->columns;
    row->for_people = for_people;
    row->count = row->depth = row->label_count = 0;
    table->fill(table->context, index, row);
}

ColumnChoice table_shown(const Table *table, bool for_people) {
    ColumnChoice shown = {0};
    for (size_t i = 0; i < (table->chosen.count ? table->chosen.count : table->column_count); i++) {
        int column = table->chosen.count ? table->chosen.items[i] : (int)i;
        if (for_people ? table->chosen.count || table->columns[column].rank
                       : table->columns[column].type != CELL_BAR)
            choice_add(&shown, column);
    }
    return shown;
}

double cell_value(const Column *column, Cell cell) {
    if (!isfinite(cell.number))
        return NAN;
    if (column->type == CELL_COUNT)
        return round(cell.number);
    if (column->type == CELL_MS)
        return round(cell.number) / NS_PER_MS;
    double value = column->type == CELL_PERCENT || column->type == CELL_CHANGE ? 100 * cell.number
                                                                               : cell.number;
    // Digits past the sixth are noise, and make saved reports hard to compare.
    double scale = value == 0 || fabs(value) < 1e-12 ? 1 : pow(10, 5 - floor(log10(fabs(value))));
    return scale > 1 ? round(value * scale) / scale : value;
}

static Label bar_label(double fraction, bool unicode) {
    Label bar = {""};
    for (long cells = isfinite(fraction) ? lround(fmin(1, fraction) * BAR_CELLS) : 0; cells > 0;
         cells--)
        bar = label_printf("%s%s", bar.text, unicode ? "\u2588" : "#");
    return bar;
}

// Milliseconds keep fixed decimals, so that their points line up.
static Label milliseconds_label(double ns) {
    return label_printf(fabs(ns) >= 1e18            ? "%.3e"
                        : ns != 0 && fabs(ns) < 500 ? "%.5f"
                                                    : "%.3f",
                        ns / NS_PER_MS);
}

static Label count_cell_label(double count) {
    static const char prefixes[] = "kMGTPE";
    if (fabs(count) < 1e7)
        return label_printf("%.0f", count);
    int group = MIN((int)(log10(fabs(count)) / 3), (int)sizeof prefixes - 1);
    return label_printf("%s%c", NUMBER(count / pow(1000, group)), prefixes[group - 1]);
}

static Label number_cell_label(const Column *column, Cell cell, bool unicode) {
    if (column->type == CELL_BAR)
        return bar_label(cell.number, unicode);
    if (!isfinite(cell.number))
        return (Label){"-"};
    switch (column->type) {
    case CELL_COUNT:
        return count_cell_label(cell.number);
    case CELL_MS:
        return milliseconds_label(fabs(cell.number) < 1 ? 0 : cell.number);
    case CELL_PERCENT:
        return percent_label(cell.number);
    case CELL_CHANGE:
        return signed_percent_label(cell.number);
    default:
        return number_label(cell.number);
    }
}

const char *cell_text(const Column *column, Cell cell, bool unicode, Label *room) {
    *room = cell.text ? (Label){""} : number_cell_label(column, cell, unicode);
    return cell.text ? cell.text : room->text;
}
