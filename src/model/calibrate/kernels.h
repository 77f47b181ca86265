// The vector kernels with which calibrate finds the ceilings that no library op shows, one set per
// instruction set.
#pragma once

#include "model/machine.h"

// Counts are in floats, and are multiples of KERNEL_GRAIN. Arrays are 64-byte aligned.
enum { KERNEL_GRAIN = 128 };

typedef struct {
    const char *name;
    unsigned vector_bits;
    double flops_per_round; // of `fma`
    float (*fma)(size_t rounds, float seed);
    float (*sum)(const float *in, size_t count);
    void (*scale)(float *out, const float *in, size_t count, float factor);
} Kernels;

// Runs multiply-adds of a narrow type, and returns how many operations each round had.
typedef double PeakKernel(size_t rounds);

// NULL unless the processor has a vector instruction of this width for the type.
PeakKernel *narrow_kernel(Precision precision, unsigned vector_bits);

// Each exists only on its own architecture. kernels_find() knows which this processor can run.
extern const Kernels KERNELS_AVX512;
extern const Kernels KERNELS_AVX2;
extern const Kernels KERNELS_NEON;
extern const Kernels KERNELS_PORTABLE;
