// Measures this machine in under 30 seconds.
#pragma once

#include "base/error.h"
#include "model/calibrate/kernels.h"

#define KERNEL_NAMES "avx512 avx2 neon portable"

// The set of this name, or without one the widest. NULL if this processor cannot run it.
const Kernels *kernels_find(Slice name);

typedef void Progress(double fraction, const char *activity);

typedef struct {
    size_t threads; // 0 for one per usable core
    Slice kernels;
    const char *library; // or NULL for the system's own
    const char *blas;    // or NULL
    Progress *progress;  // it goes from 0 to 1 for the ceilings, and again for the libraries

    double lost;      // the share of the processors' time that went to other work meanwhile
    double drift;     // the share by which a typical op took longer than at its best
    Error no_library; // why the system's own could not be used
} Calibration;

bool calibrate_machine(Machine *machine, Calibration *calibration, Error *error);
