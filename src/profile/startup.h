// Tells a program's start-up from its work where no pass does.
#pragma once

#include "infer/signatures.h"
#include "profile/walk.h"

// Sets route->strays: the first calls, made while the program imports its libraries or builds its
// model. If there are no others, sets route->unlogged_work from the samples.
void startup_find(Route *route, const OpSignature *signatures);
