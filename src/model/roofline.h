// The cache-aware roofline of a CPU, and the prediction built on it.
#pragma once

#include "model/estimate.h"

Estimate roofline_estimate(const Roofline *cpu, const Op *op, Conditions conditions);

// The nearest level that holds so many bytes.
int roofline_level(const Roofline *cpu, double bytes);

// oneDNN 0.x names no types; such ops are taken to be f32.
double roofline_bytes(const Op *op);
