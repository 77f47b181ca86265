// The report of where the wall time went.
#pragma once

#include "analysis/wall.h"
#include "report/json.h"

// `top` limits the rows for people; 0 means a screenful.
void wall_print(Page *page, const Trace *trace, const Wall *wall, size_t top);

// A sentence and a row per class, for the summary.
void wall_print_brief(Page *page, const Wall *wall);

// Adds its figures and "rows" to the object.
void wall_json(cJSON *object, const Wall *wall, size_t top);

// "17 passes after warm-up took 263 ms, a mean of 15.5 ms each."
void describe_wall(const Wall *wall, Text *text);

// The time that a table per pass leaves out, or nothing.
void describe_wall_rest(const Wall *wall, Text *text);

// Which stream it is, and what its unlogged rows rest on.
void describe_wall_basis(const Trace *trace, const Wall *wall, Text *text);
