// A table whose one list of columns drives every format, and --help, --sort and --columns.
// Rows are made on demand, so a long table is never held in memory as JSON or CSV.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/units.h"

enum { MOST_COLUMNS = 40, ROW_LABELS = 4, BAR_CELLS = 12 };

typedef enum {
    CELL_TEXT,
    CELL_COUNT,
    CELL_NUMBER,
    CELL_MS,      // holds ns
    CELL_PERCENT, // holds a fraction
    CELL_CHANGE,  // the same, shown with its sign
    CELL_BAR,     // a fraction, drawn; never in JSON or CSV
} CellType;

// In a table for people, a column is hidden, or dropped by this rank when the terminal is narrow.
enum { HIDDEN = 0, ALWAYS = 9 };

typedef struct {
    const char *key; // in JSON, CSV and options
    const char *heading;
    CellType type;
    uint8_t rank;
    const char *help;
} Column;

// NULL text, or a NAN number, is unknown.
typedef struct {
    const char *text;
    double number;
} Cell;

typedef struct {
    Cell cells[MOST_COLUMNS];
    bool for_people;          // short forms are welcome
    size_t depth;             // in a tree: it is a child of the last row of one less
    Label labels[ROW_LABELS]; // room for text that is made for the row
    size_t label_count;
} Row;

typedef struct {
    uint8_t items[MOST_COLUMNS];
    size_t count;
} ColumnChoice;

typedef struct {
    const Column *columns;
    size_t column_count;
    size_t row_count;
    void (*fill)(const void *context, size_t index, Row *row);
    const void *context;
    ColumnChoice chosen; // empty: all for data, and those with a rank for people
    bool exact;          // the user chose them, so none is dropped
    bool labelled;       // in JSON, a row also has "shown": its texts for people, where they differ
} Table;

static inline void row_number(Row *row, int column, double number) {
    row->cells[column].number = number;
}
static inline void row_text(Row *row, int column, const char *text) {
    row->cells[column].text = text;
}
void row_label(Row *row, int column, Label label);

void table_row(const Table *table, size_t index, bool for_people, Row *row);

// The columns that a format shows.
ColumnChoice table_shown(const Table *table, bool for_people);
static inline void choice_add(ColumnChoice *choice, int column) {
    choice->items[choice->count++] = (uint8_t)column;
}

// A number in the unit that its column's key names.
double cell_value(const Column *column, Cell cell);

// A cell as people read it.
const char *cell_text(const Column *column, Cell cell, bool unicode, Label *room);
