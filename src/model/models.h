// Chooses the model that a machine's type calls for.
#pragma once

#include "model/estimate.h"

Estimate estimate_op(const Machine *machine, const Op *op, Conditions conditions);

// The FLOP/ns that products can reach at best, and the bytes/ns of main memory.
double machine_peak(const Machine *machine, Precision precision);
double machine_bandwidth(const Machine *machine);
