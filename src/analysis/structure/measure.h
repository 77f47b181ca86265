// Times a stream's segments. It does not know how they were found.
#pragma once

#include "analysis/structure/structure.h"

// Fills the structure's patterns, passes and totals from its route.
void measure_structure(Structure *structure, const Setting *setting);
