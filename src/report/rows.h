// A table whose one list of columns drives every format, and --help, --sort and --columns.
// Rows are made on demand, so a long table is never held in memory as JSON or CSV.
#pragma once

#include <math.h>
#include <stdint.h>

#include "base/slice.h"
#include "base/units.h"

enum { MOST_COLUMNS = 40, ROW_LABELS = 6, BAR_CELLS = 12 };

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
    const Column *columns;
    Cell cells[MOST_COLUMNS];
    size_t count;             // so far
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

// A table's columns are one list of COLUMN(key, heading, type, rank, value[, help]), from which
// these make its Column array and the statements that fill a `row`. A LABEL is a text that the row
// keeps.
#define CELL_LABEL CELL_TEXT
#define DECLARE_COLUMN(key, heading, type, rank, value, ...)                                       \
    {#key, heading, CELL_##type, rank, "" __VA_ARGS__},
#define FILL_COLUMN(key, heading, type, rank, value, ...)                                          \
    row->cells[row->count++] = CELL_OF_##type(value);
#define CELL_OF_TEXT(value) ((Cell){value, NAN})
#define CELL_OF_LABEL(value) ((Cell){row_keep(row, value), NAN})
#define CELL_OF_NUMBER(value) ((Cell){NULL, (double)(value)})
#define CELL_OF_COUNT CELL_OF_NUMBER
#define CELL_OF_MS CELL_OF_NUMBER
#define CELL_OF_PERCENT CELL_OF_NUMBER
#define CELL_OF_CHANGE CELL_OF_NUMBER
#define CELL_OF_BAR CELL_OF_NUMBER

#define TABLE_OF(columns, rows, fill, of)                                                          \
    ((Table){columns, COUNT_OF(columns), rows, fill, .context = (of)})

#define TABLE(LIST, rows, fill, of)                                                                \
    __extension__({                                                                                \
        static const Column columns[] = {LIST(DECLARE_COLUMN)};                                    \
        TABLE_OF(columns, rows, fill, of);                                                         \
    })

const char *row_keep(Row *row, Label label);

// People see this text in the column, if the condition holds. Data keeps the value.
void row_show(Row *row, bool condition, const char *key, Label label);
static inline void row_blank(Row *row, bool condition, const char *key) {
    row_show(row, condition, key, (Label){""});
}

// Adds the columns of these keys, which have blanks between them, to those chosen.
void table_choose(Table *table, const char *keys);

// An index, where a negative one stands for none.
static inline double index_or_unknown(int64_t index) {
    return index < 0 ? NAN : (double)index;
}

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
