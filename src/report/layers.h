// The report of passes and layers.
#pragma once

#include "analysis/wall/wall.h"
#include "report/json.h"

// `wall` is NULL without samples. `top` limits each table for people; 0 means a screenful.
void layers_print(Page *page, const Profile *profile, const Wall *wall, size_t top);

// A sentence per stream, for the summary.
void layers_print_brief(Page *page, const Profile *profile);
