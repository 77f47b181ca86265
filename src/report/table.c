#include "report/table.h"

#include <math.h>

#include "report/terminal_table.h"

void row_label(Row *row, int column, Label label) {
    row->labels[row->label_count] = label;
    row->cells[column].text = row->labels[row->label_count++].text;
}

void table_row(const Table *table, size_t index, bool for_people, Row *row) {
    for (size_t column = 0; column < table->column_count; column++)
        row->cells[column] = (Cell){NULL, NAN};
    row->for_people = for_people;
    row->depth = 0;
    row->label_count = 0;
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

// Spreadsheets run a cell that starts like a formula; an apostrophe keeps it text.
static void write_csv_text(FILE *out, const char *text) {
    const char *start = text + strspn(text, " ");
    bool formula = *start && strchr("=+-@", *start);
    bool quoted = formula || strpbrk(text, ",;\"\n");
    fputs(quoted ? "\"" : "", out);
    fputs(formula ? "'" : "", out);
    for (; *text; text++) {
        if (*text == '"')
            fputc('"', out);
        fputc(*text, out);
    }
    fputs(quoted ? "\"" : "", out);
}

static void print_csv(Page *page, const Table *table) {
    ColumnChoice shown = table_shown(table, false);
    for (size_t i = 0; i < shown.count; i++)
        fprintf(page->out, "%s%s", i ? "," : "", table->columns[shown.items[i]].key);
    fputc('\n', page->out);
    Row row;
    for (size_t index = 0; index < table->row_count && !ferror(page->out); index++) {
        table_row(table, index, false, &row);
        for (size_t i = 0; i < shown.count; i++) {
            Cell cell = row.cells[shown.items[i]];
            fputs(i ? "," : "", page->out);
            if (cell.text)
                write_csv_text(page->out, cell.text);
            else if (isfinite(cell.number))
                fprintf(page->out, "%.15g", cell_value(&table->columns[shown.items[i]], cell));
        }
        fputc('\n', page->out);
    }
}

static void print_markdown(Page *page, const Table *table) {
    ColumnChoice all = table_shown(table, true);
    ColumnChoice shown = {0};
    for (size_t i = 0; i < all.count; i++) {
        if (table->columns[all.items[i]].type != CELL_BAR)
            choice_add(&shown, all.items[i]);
    }
    for (size_t i = 0; i < shown.count; i++)
        fprintf(page->out, "| %s ", table->columns[shown.items[i]].heading);
    fputs("|\n", page->out);
    for (size_t i = 0; i < shown.count; i++)
        fputs(table->columns[shown.items[i]].type == CELL_TEXT ? "|---" : "|--:", page->out);
    fputs("|\n", page->out);
    Row row;
    for (size_t index = 0; index < table->row_count && !ferror(page->out); index++) {
        table_row(table, index, true, &row);
        for (size_t i = 0; i < shown.count; i++) {
            fputs("| ", page->out);
            for (size_t level = 0; i == 0 && level < row.depth; level++)
                fputs("&emsp;", page->out);
            Label room;
            markdown_write(page->out, slice_of(cell_text(&table->columns[shown.items[i]],
                                                         row.cells[shown.items[i]], false, &room)));
            fputc(' ', page->out);
        }
        fputs("|\n", page->out);
    }
}

void table_print(Page *page, const Table *table) {
    if (page->format == FORMAT_CSV) {
        print_csv(page, table);
        return;
    }
    if (!table->row_count)
        return;
    page_gap(page);
    page_begin_block(page);
    if (page->format == FORMAT_MARKDOWN)
        print_markdown(page, table);
    else
        terminal_table_print(page, table);
    page_gap(page);
}
