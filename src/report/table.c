#include "report/table.h"

#include <math.h>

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

void table_print(Page *page, Table table) {
    if (page->format == FORMAT_CSV) {
        print_csv(page, &table);
        return;
    }
    if (!table.row_count)
        return;
    page_gap(page);
    page_begin_block(page);
    if (page->format == FORMAT_MARKDOWN)
        print_markdown(page, &table);
    else
        terminal_table_print(page, &table);
    page_gap(page);
}
