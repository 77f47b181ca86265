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

// The ops that calibrate times on the library. Each stands for others like it.
typedef enum {
    RATE_MATMUL,
    RATE_PACKED_MATMUL,
    RATE_CONVOLUTION,
    RATE_DEPTHWISE,
    RATE_SOFTMAX,
    RATE_LAYER_NORM,
    RATE_BARE_NORM, // a layer norm without scale and shift
    RATE_GELU,
    RATE_RELU,
    RATE_BLAS,            // a matmul in the machine's BLAS
    RATE_LINEAR,          // a matmul with transposed weights, as a Linear layer has them
    RATE_IMAGE_REORDER,   // the reorder of a convolution's input, to channels last
    RATE_WEIGHTS_REORDER, // that of its weights
    RATE_BLOCKED_REORDER, // and that of its result, from blocks of channels
    RATE_CLASS_COUNT
} RateClass;
#define RATE_CLASS_NAMES                                                                           \
    "matmul packed-matmul convolution depthwise softmax layer-norm bare-norm gelu relu blas "      \
    "linear image-reorder weights-reorder blocked-reorder"

enum { MOST_RATES = 1700, RATE_SIZES = 6, RATE_AXES = 6 };

// One of them, as it was measured.
typedef struct {
    uint8_t rate_class;
    uint8_t type; // TypeFamily
    bool cold_weights;
    uint16_t threads;
    float sizes[RATE_SIZES]; // m, k, n; images, side, in, out, kernel, stride; or rows, width
    float us;
    // rates_prepare() derives these, for the logarithm of a time over the roofline's prediction.
    float place[RATE_AXES];
    float share_of_median; // the median of its group, over their number
    float weight;
} Rate;

// A CPU, or anything that a log was fitted to. Rates are those of all threads together.
typedef struct {
    double threads;
    double cores; // these three are of the whole machine
    double threads_per_core;
    double sockets;
    Isa isa; // of unknown level for a fitted machine
    double vector_bits;
    double peak[PRECISION_COUNT];
    double gemm;        // what a large f32 matmul reaches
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
    int revision;  // of the numbers that it has: its file's version, less one
    bool was_busy; // while it was measured
    Label name;
    char isa[256];        // as a log's header would give it, or ""
    Label kernels;        // those that calibrate ran
    Label fitted_log;     // the fingerprint of the log that it was fitted to
    uint64_t from_table;  // a bit for each of MACHINE_FIELDS that calibrate could not measure
    double element_bytes; // an accelerator or mesh runs everything in one type
    Roofline roofline;
    Label library; // the version of oneDNN that has these rates
    Source blas;   // that has those of RATE_BLAS; oneDNN if there are none
    size_t rate_count;
    Rate rates[MOST_RATES];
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
    int revision; // that added it
} MachineField;

extern const MachineField MACHINE_FIELDS[];
extern const size_t MACHINE_FIELD_COUNT;

static inline bool machine_has(const Machine *machine, const MachineField *field) {
    return field->types >> machine->type & 1 && field->revision <= machine->revision;
}
double machine_get(const Machine *machine, const MachineField *field);
void machine_set(Machine *machine, const MachineField *field, double value);

// The bit in `from_table` of the field at this address.
uint64_t machine_field_bit(const Machine *machine, const double *value);

// The precision whose peak bounds a product of this op's types.
Precision op_precision(const Op *op, Isa isa);

// The cores that so many threads keep busy. Past the machine's own, it is a larger one of its kind.
double roofline_cores(const Roofline *cpu, double threads);

// Gives a CPU another number of threads. Rates and private caches scale with the cores, and L3
// stays.
void roofline_set_threads(Roofline *cpu, double threads);

// For a machine whose file does not have them: it was measured with a thread on each of its cores.
void roofline_assume_cores(Roofline *cpu);
