// A machine as the time models see it. Rates are per nanosecond: GFLOP/s and GB/s.
#pragma once

#include "parse/op.h"

typedef enum { MACHINE_ROOFLINE, MACHINE_ACCELERATOR, MACHINE_MESH } MachineType;
typedef enum { ORIGIN_MEASURED, ORIGIN_PRESET, ORIGIN_FITTED, ORIGIN_GUESSED } MachineOrigin;

// The words of the machine file, in the order above.
#define MACHINE_TYPES "roofline accelerator mesh"
#define MACHINE_ORIGINS "measured preset fitted guessed"

typedef enum { PRECISION_F32, PRECISION_BF16, PRECISION_INT8, PRECISION_COUNT } Precision;
enum { LEVEL_L1, LEVEL_L2, LEVEL_L3, LEVEL_DRAM, LEVEL_COUNT };

typedef struct {
    double bytes; // over all threads; 0 for a cache that is not there
    double read;
    double copy; // bytes read plus bytes written
} MemoryLevel;

// A CPU, or anything that a log was fitted to. Rates are those of all threads together.
typedef struct {
    double threads;
    Isa isa; // of unknown level for a fitted machine
    double vector_bits;
    double peak[PRECISION_COUNT];
    double gemm;        // what a blocked f32 GEMM reaches
    double exp_rate;    // elements per ns
    double overhead_us; // starting and joining the threads
    MemoryLevel levels[LEVEL_COUNT];
    double dram_usual; // what reading usually gets, or 0 if only its ceiling is known
} Roofline;

typedef struct {
    double cores;
    double clock_ghz;
    double flops_per_cycle; // of a core's vector units
    double vector_width;
    double vector_count;
    double exp_flops;
    double memory_gbps;
    double l2_bytes_per_cycle;
    double matrix_gflops;
    double launch_matmul_us;
    double launch_softmax_us;
    double launch_norm_us;
    double launch_gelu_us;
} Accelerator;

typedef struct {
    double tiles;
    double sram_bytes;
    double tile_gflops;
    double dram_gbps;
    double dram_latency_ns;
    double network_gbps;
    double hop_latency_ns;
} Mesh;

typedef struct {
    MachineType type;
    MachineOrigin origin;
    int revision; // of the numbers that it has: its file's version, less one
    Label name;
    char isa[256];        // as a log's header would give it, or ""
    Label kernels;        // those that calibrate ran
    Label fitted_log;     // the fingerprint of the log that it was fitted to
    unsigned from_table;  // a bit per Precision whose peak calibrate could not measure
    double element_bytes; // an accelerator or mesh runs everything in one type
    Roofline roofline;
    Accelerator accelerator;
    Mesh mesh;
} Machine;

// A number in a machine file.
typedef struct {
    const char *key;
    const char *meaning;
    size_t offset;  // of a double in Machine
    unsigned types; // a bit per MachineType that has it
    bool may_be_zero;
    int revision;      // that added it
    Precision peak_of; // of the narrow type whose peak it is, or PRECISION_F32
} MachineField;

extern const MachineField MACHINE_FIELDS[];
extern const size_t MACHINE_FIELD_COUNT;

static inline bool machine_has(const Machine *machine, const MachineField *field) {
    return field->types >> machine->type & 1 && field->revision <= machine->revision;
}
double machine_get(const Machine *machine, const MachineField *field);
void machine_set(Machine *machine, const MachineField *field, double value);

// The precision whose peak bounds a product of this op's types.
Precision op_precision(const Op *op, Isa isa);

// Gives a CPU another number of cores. Their rates and private caches scale, and its L3 stays.
void machine_set_threads(Machine *machine, double threads);
