// Looks at each pattern's first passes, to tell warm-up from steady state and work from idle time.
#pragma once

#include "infer/signatures.h"
#include "profile/walk.h"

// A pass is slow above this many times the median.
#define SLOW_PASS 1.5

// Sets route->pacing. Returns the share of the timed calls that ran while another did, tiles apart.
double pacing_survey(Route *route, const Trace *trace, const OpSignature *signatures);
