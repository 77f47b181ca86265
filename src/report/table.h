// Prints a table as plain text, Markdown or CSV.
#pragma once

#include "report/page.h"
#include "report/rows.h"

void table_print(Page *page, Table table);
