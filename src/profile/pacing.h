// Sets up a route: what is start-up, warm-up and idle time.
#pragma once

#include "infer/signatures.h"
#include "profile/walk.h"

// A pass is slow above this many times the median.
#define SLOW_PASS 1.5

// What the first passes of each pattern show besides their pacing.
typedef struct {
    double overlap;       // the share of the timed calls' time in which another ran, tiles apart
    double before_span;   // the share of the calls' time that lies before their own span began
    uint64_t built_until; // the last line of spans that only came from building the model, or 0
} Preview;

// Sets route->pacing.
Preview pacing_preview(Route *route, const OpSignature *signatures);

// Tells a program's start-up from its work where no pass does.
// Sets route->strays: the first calls, made while the program imports its libraries or builds its
// model. If there are no others, sets route->unlogged_work from the samples.
void startup_find(Route *route, const OpSignature *signatures);
