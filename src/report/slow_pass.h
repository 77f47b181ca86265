// The report of one pass beside a typical one.
#pragma once

#include "analysis/slow_pass.h"
#include "report/page.h"

// `top` 0 means a screenful for people, and all for data.
void slow_pass_print(Page *page, const Trace *trace, const SlowPass *slow, size_t top);
