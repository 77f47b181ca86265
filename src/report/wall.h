// The report of where the wall time went.
#pragma once

#include "analysis/wall/wall.h"
#include "report/json.h"

// `top` limits the rows for people; 0 means a screenful.
void wall_print(Page *page, const Trace *trace, const Wall *wall, size_t top);

// A sentence and a row per class, for the summary.
void wall_print_brief(Page *page, const Wall *wall);

// Adds its figures and "rows" to the object.
void wall_json(cJSON *object, const Wall *wall, size_t top);

// "Of 1.204 s after warm-up, 99.1% is named."
void describe_wall(const Wall *wall, Text *text);

// Which stream it is, and what its unlogged rows rest on.
void describe_wall_basis(const Trace *trace, const Wall *wall, Text *text);
