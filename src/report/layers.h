// The report of passes and layers.
#pragma once

#include "analysis/slow_pass.h"
#include "report/json.h"

//  `top` limits each table for people; 0 means a screenful.
void layers_print(Page *page, const Profile *profile, size_t top);

// A sentence per stream, for the summary.
void layers_print_brief(Page *page, const Profile *profile);

// The report of one pass beside a typical one.
// `top` 0 means a screenful for people, and all for data.
void slow_pass_print(Page *page, const Trace *trace, const SlowPass *slow, size_t top);
