// Lays a table out for a terminal. Where it is too wide, its least needed columns go first.
#pragma once

#include "report/table.h"

void terminal_table_print(const Page *page, const Table *table);

// A cell as people read it.
const char *cell_text(const Column *column, Cell cell, bool unicode, Label *room);
