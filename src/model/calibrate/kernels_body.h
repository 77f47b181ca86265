// The kernels, written once for any vector width. The including file defines Vector, its
// multiply_add(), TARGET (the functions' attribute), KERNELS (the set's variable), KERNELS_NAME and
// CHAINS (how many independent multiply-adds keep the pipes full).
#pragma once

#include "model/calibrate/kernels.h"

typedef int32_t Bits __attribute__((vector_size(sizeof(Vector))));

enum {
    LANES = sizeof(Vector) / sizeof(float),
    TILE_ROWS = 6,
    TILE_COLUMNS = 2 * LANES,
    UNROLL = 8
};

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

// e^x = 2^n e^r with |r| <= ln 2 / 2, and a polynomial for e^r, as vector libraries do it.
TARGET static inline Vector exponential(Vector x) {
    static const float coefficients[] = {1.0F / 24, 1.0F / 6, 1.0F / 2, 1, 1};
    const float rounder =
        12582912; // 1.5 x 2^23: adding it leaves the nearest integer in the low bits
    Bits underflows = x < splat(-87);
    Vector shifted = multiply_add(x, splat(1.44269504F), splat(rounder));
    Vector r = multiply_add(shifted - rounder, splat(-0.693147181F), x);
    Vector sum = splat(1.0F / 120);
#pragma GCC unroll 5
    for (int i = 0; i < 5; i++)
        sum = multiply_add(sum, r, splat(coefficients[i]));
    Bits power = (((Bits)shifted & 0xff) + 127) & 0xff;
    return sum * (Vector)((power << 23) & ~underflows);
}

TARGET static void run_exp(float *out, const float *in, size_t count) {
    for (size_t at = 0; at < count / LANES; at++)
        ((Vector *)out)[at] = exponential(((const Vector *)in)[at]);
}

TARGET static void multiply_tile(float *c, const float *a, const Vector *panel) {
    Vector sums[TILE_ROWS][2] = {{{0}}};
    for (size_t k = 0; k < GEMM_K; k++) {
#pragma GCC unroll 6
        for (size_t row = 0; row < TILE_ROWS; row++) {
            Vector value = splat(a[row * GEMM_K + k]);
            sums[row][0] = multiply_add(value, panel[2 * k], sums[row][0]);
            sums[row][1] = multiply_add(value, panel[2 * k + 1], sums[row][1]);
        }
    }
#pragma GCC unroll 6
    for (size_t row = 0; row < TILE_ROWS; row++) {
        ((Vector *)(c + row * GEMM_N))[0] += sums[row][0];
        ((Vector *)(c + row * GEMM_N))[1] += sums[row][1];
    }
}

TARGET static void run_gemm(float *c, const float *a, const float *b, float *packed) {
    Vector *panel = (Vector *)packed;
    for (size_t column = 0; column < GEMM_N; column += TILE_COLUMNS) {
        for (size_t k = 0; k < GEMM_K; k++) {
            panel[2 * k] = ((const Vector *)(b + k * GEMM_N + column))[0];
            panel[2 * k + 1] = ((const Vector *)(b + k * GEMM_N + column))[1];
        }
        for (size_t row = 0; row < GEMM_M; row += TILE_ROWS)
            multiply_tile(c + row * GEMM_N + column, a + row * GEMM_K, panel);
    }
}

const Kernels KERNELS = {KERNELS_NAME, 32 * LANES, 2.0 * LANES *CHAINS, run_fma, run_sum, run_scale,
                         run_exp,      run_gemm};
