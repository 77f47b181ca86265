// Times a built-in set of ops on the real oneDNN, for every type that it has kernels for, and
// products on a BLAS.
#pragma once

#include "model/calibrate/calibrate.h"
#include "replay/replayer.h"

// The machine has its ceilings already. This adds its rates, and those of a matmul and an exp.
// Either library may be NULL. It stops when the clock reaches `end`, and returns by what share a
// typical op took longer than at its best.
double calibrate_rates(Machine *machine, Replayer *onednn, Replayer *blas, double end,
                       Progress *progress);

// Whether a BLAS runs a product at all.
bool calibrate_try_blas(Replayer *replayer, Error *error);
