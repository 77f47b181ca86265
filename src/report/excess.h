// The report of one pass beside a typical one.
#pragma once

#include "analysis/requests/excess.h"
#include "report/page.h"

// `top` 0 means a screenful for people, and all for data.
void excess_print(Page *page, const Trace *trace, const Excess *excess, size_t top);
