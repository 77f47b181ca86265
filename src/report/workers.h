// The processes and threads of a recording.
#pragma once

#include "analysis/workers.h"
#include "report/table.h"

Table workers_table(const Workers *workers);

// "The passes ran in 8 threads of 2 processes.", where there are several.
void describe_workers(const Structure *structure, Text *text);

// Only where several processes did work.
void workers_print(Page *page, const Structure *structure, size_t most);
