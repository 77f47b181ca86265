// Lays a table out for a terminal. Where it is too wide, its least needed columns go first.
#pragma once

#include "report/page.h"
#include "report/rows.h"

void terminal_table_print(const Page *page, const Table *table);
