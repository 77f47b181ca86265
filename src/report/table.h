// Prints a table as plain text, Markdown or CSV.
#pragma once

#include "report/page.h"
#include "report/rows.h"

void table_print(Page *page, Table table);

// Lays a table out for a terminal. Where it is too wide, its least needed columns go first.
void terminal_table_print(const Page *page, const Table *table);
