// Looks at each pattern's first passes, to tell warm-up from the rest and work from idle time.
#pragma once

#include "infer/signatures.h"
#include "profile/walk.h"

// A pass is slow above this many times the median.
#define SLOW_PASS 1.5

// What else those passes show.
typedef struct {
    double overlap;       // the share of the timed calls' time in which another ran, tiles apart
    double before_span;   // the share of the calls' time that lies before their own span began
    uint64_t built_until; // the last line of spans that only came from building the model, or 0
} Preview;

// Sets route->pacing.
Preview pacing_preview(Route *route, const OpSignature *signatures);
