// Measures this machine in about five seconds.
#pragma once

#include "base/error.h"
#include "model/machine.h"

#define KERNEL_NAMES "avx512 avx2 neon portable"

typedef struct {
    size_t threads;      // 0: one per usable core
    const char *kernels; // NULL: the widest that this processor runs
    void (*progress)(double fraction, const char *activity);
} CalibrateOptions;

// `lost` is the share of the processors' time that went to other work meanwhile.
bool calibrate_machine(Machine *machine, const CalibrateOptions *options, double *lost,
                       Error *error);
