// The report of passes and layers.
#pragma once

#include "profile/profile.h"
#include "report/json.h"

//  `top` limits each table for people; 0 means a screenful.
void layers_print(Page *page, const Profile *profile, size_t top);

// A sentence per stream, for the summary.
void layers_print_brief(Page *page, const Profile *profile);
