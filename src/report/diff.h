// The report of what changed between two runs.
#pragma once

#include "analysis/diff/diff.h"
#include "report/json.h"

// `top` limits the rows, and the shapes under each; 0 means all rows, and a few shapes for people.
void diff_print(Page *page, const Diff *diff, size_t top);

// With up to `top` rows and shapes under each.
cJSON *diff_json(const Diff *diff, size_t top);
