// The kernels, written once for any vector width. The including file defines Vector, its
// multiply_add(), TARGET (the functions' attribute), KERNELS (the set's variable), KERNELS_NAME and
// CHAINS (how many independent multiply-adds keep the pipes full).
#pragma once

#include "model/calibrate/kernels.h"

enum { LANES = sizeof(Vector) / sizeof(float), UNROLL = 8 };

TARGET static inline Vector splat(float value) {
    return value - (Vector){0};
}

TARGET static inline float add_lanes(const Vector *vectors, int count) {
    Vector sum = {0};
    for (int i = 0; i < count; i++)
        sum += vectors[i];
    float total = 0;
    for (int lane = 0; lane < LANES; lane++)
        total += sum[lane];
    return total;
}

TARGET static float run_fma(size_t rounds, float seed) {
    Vector chains[CHAINS];
    Vector factor = splat(seed * 1e-12F); // too small to change a chain
#pragma GCC unroll 32
    for (int i = 0; i < CHAINS; i++)
        chains[i] = splat(seed + (float)i);
    for (size_t round = 0; round < rounds; round++) {
#pragma GCC unroll 32
        for (int i = 0; i < CHAINS; i++)
            chains[i] = multiply_add(chains[i], factor, chains[i]);
    }
    return add_lanes(chains, CHAINS);
}

TARGET static float run_sum(const float *in, size_t count) {
    const Vector *from = (const Vector *)in;
    Vector sums[UNROLL] = {{0}};
    for (size_t at = 0; at < count / LANES; at += UNROLL) {
#pragma GCC unroll 8
        for (size_t i = 0; i < UNROLL; i++)
            sums[i] += from[at + i];
    }
    return add_lanes(sums, UNROLL);
}

TARGET static void run_scale(float *out, const float *in, size_t count, float factor) {
#pragma GCC unroll 4
    for (size_t at = 0; at < count / LANES; at++)
        ((Vector *)out)[at] = ((const Vector *)in)[at] * factor;
}

const Kernels KERNELS = {KERNELS_NAME, 32 * LANES, 2.0 * LANES *CHAINS,
                         run_fma,      run_sum,    run_scale};
