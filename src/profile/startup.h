// Tells a program's start-up from its work where no pass does.
#pragma once

#include "infer/signatures.h"
#include "profile/walk.h"

// Returns how many of the thread's first events are stray calls, made while the program imports its
// libraries or builds its model. If all are, sets route->unlogged_work from the samples.
uint64_t startup_find(Route *route, const OpSignature *signatures);
