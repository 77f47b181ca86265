// Measures this machine in about five seconds.
#pragma once

#include "base/error.h"
#include "model/calibrate/kernels.h"

#define KERNEL_NAMES "avx512 avx2 neon portable"

// The set of this name, or without one the widest. NULL if this processor cannot run it.
const Kernels *kernels_find(Slice name);

typedef void Progress(double fraction, const char *activity);

// `threads` 0 means one per usable core. `lost` is the share of the processors' time that went to
// other work meanwhile.
bool calibrate_machine(Machine *machine, size_t threads, Slice kernel_name, Progress *progress,
                       double *lost, Error *error);
