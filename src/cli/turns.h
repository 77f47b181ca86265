// Records programs that are alive together, and lets one of them run at a time, in short turns.
#pragma once

#include "cli/trial.h"

// Each trial is open. Its log gets a record of each time that it was stopped, and its `ns` is the
// time of its own turns.
bool turns_record(Trials *trials, Trial *all, size_t count);
