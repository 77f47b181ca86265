// What only the page shows of a pattern of the main stream: single calls and single passes.
#pragma once

#include "analysis/contents/hidden.h"
#include "analysis/wall.h"
#include "report/json.h"

// Its typical pass, call by call.
void draw_timeline(cJSON *object, const Profile *profile, const Pattern *pattern,
                   const Hidden *hidden);

// Each layer's time in its first passes.
void draw_heat_map(cJSON *object, const Structure *structure, const Pattern *pattern);
