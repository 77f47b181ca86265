// Times a stream's segments. It does not know how they were found.
#pragma once

#include "profile/structure.h"

// Fills the structure's patterns, passes and totals from its route.
// With an observer, single passes go to it and are not kept.
void measure_structure(Structure *structure, const Setting *setting, PassObserver *observer,
                       void *context);
