// Measures this machine in about five seconds.
#pragma once

#include "base/error.h"
#include "model/machine.h"

#define KERNEL_NAMES "avx512 avx2 neon portable"

typedef void Progress(double fraction, const char *activity);

// `threads` 0 is one per usable core, and no `kernel_name` is the widest set that this processor
// runs. `lost` is the share of the processors' time that went to other work meanwhile.
bool calibrate_machine(Machine *machine, size_t threads, Slice kernel_name, Progress *progress,
                       double *lost, Error *error);
