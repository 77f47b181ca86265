// A GEMM on a mesh of compute tiles. Each tile keeps a block of one operand, and blocks of the
// other are passed round the tiles. docs/models.md has the formulas.
#pragma once

#include "model/estimate.h"

typedef struct {
    double m;
    double k;
    double n;
} Gemm; // a batch is folded into m

typedef enum { STATIONARY_INPUT, STATIONARY_WEIGHT, STATIONARY_EITHER } Stationary;
#define STATIONARY_NAMES "input weight"

// Times are in ns. "Kept" is the stationary operand and "passed" the other.
typedef struct {
    double tile_m;
    double tile_n;
    Stationary stationary;
    bool fits;
    int kept_buffers;
    double kept_bytes; // of one block
    double passed_bytes;
    double output_bytes;
    double sram_bytes;
    double load_kept;
    double load_passed;
    double store;
    double compute;
    double hop;
    double ring;
    double kept_rounds;
    double passed_rounds;
    double next_passed;
    double next_kept;
    double total;
    double utilization;
} Tiling;

// With STATIONARY_EITHER, the better order.
Tiling tiling_evaluate(const Machine *machine, Gemm gemm, double tile_m, double tile_n,
                       Stationary stationary);

// The fastest of all tilings, or the smallest when none fits.
Tiling tiling_search(const Machine *machine, Gemm gemm, Stationary stationary);

// Products get their best tiling. Other ops only stream through DRAM.
Estimate tiling_estimate(const Machine *machine, const Op *op);
