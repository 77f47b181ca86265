// The models of an op's time. estimate_op() chooses the one that a machine's type calls for.
#pragma once

#include "model/estimate.h"

Estimate estimate_op(const Machine *machine, const Op *op, Conditions conditions);

// The FLOP/ns that products can reach at best, and the bytes/ns of main memory.
double machine_peak(const Machine *machine, Precision precision);
double machine_bandwidth(const Machine *machine);

// The cache-aware roofline of a CPU, and the prediction built on it.
Estimate roofline_estimate(const Roofline *cpu, const Op *op, Conditions conditions);

// The nearest level that holds so many bytes.
int roofline_level(const Roofline *cpu, double bytes);

// How cold a product's weights are when so many bytes of weights are read between two of its calls.
double roofline_coldness(const Roofline *cpu, const Op *op, double bytes);

// oneDNN 0.x names no types; such ops are taken to be f32.
double roofline_bytes(const Op *op);

// The vector-op models of LLMCompass (Zhang et al., ISCA 2024), and a roofline for products.
Estimate accelerator_estimate(const Machine *machine, const Op *op);
