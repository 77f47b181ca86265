#include "model/machine.h"

#include <math.h>

#include "base/alloc.h"

// About so many cores fill a socket's memory channels.
static const double CORES_FOR_DRAM = 10;

#define ROOFLINE(member)                                                                           \
    .offset = offsetof(Machine, roofline.member), .types = 1U << MACHINE_ROOFLINE
#define ACCELERATOR(member)                                                                        \
    .offset = offsetof(Machine, accelerator.member), .types = 1U << MACHINE_ACCELERATOR
#define MESH(member) .offset = offsetof(Machine, mesh.member), .types = 1U << MACHINE_MESH

const MachineField MACHINE_FIELDS[] = {
    {"threads", "threads", ROOFLINE(threads)},
    {"vector_bits", "vector width, bits", ROOFLINE(vector_bits)},
    {"peak_f32_gflops", "f32 FMA peak, GFLOP/s", ROOFLINE(peak[PRECISION_F32])},
    {"peak_bf16_gflops", "bf16 peak, GFLOP/s", ROOFLINE(peak[PRECISION_BF16]),
     .peak_of = PRECISION_BF16},
    {"peak_int8_gops", "int8 peak, GOP/s", ROOFLINE(peak[PRECISION_INT8]),
     .peak_of = PRECISION_INT8},
    {"gemm_gflops", "blocked f32 GEMM, GFLOP/s", ROOFLINE(gemm)},
    {"exp_per_ns", "vector exp, elements/ns", ROOFLINE(exp_rate)},
    {"overhead_us", "thread start and join, us", ROOFLINE(overhead_us), .may_be_zero = true},
    {"l1_bytes", "L1 size, bytes", ROOFLINE(levels[LEVEL_L1].bytes), .may_be_zero = true},
    {"l1_read_gbps", "L1 read, GB/s", ROOFLINE(levels[LEVEL_L1].read)},
    {"l1_copy_gbps", "L1 copy, GB/s", ROOFLINE(levels[LEVEL_L1].copy)},
    {"l2_bytes", "L2 size, bytes", ROOFLINE(levels[LEVEL_L2].bytes), .may_be_zero = true},
    {"l2_read_gbps", "L2 read, GB/s", ROOFLINE(levels[LEVEL_L2].read)},
    {"l2_copy_gbps", "L2 copy, GB/s", ROOFLINE(levels[LEVEL_L2].copy)},
    {"l3_bytes", "L3 size, bytes", ROOFLINE(levels[LEVEL_L3].bytes), .may_be_zero = true},
    {"l3_read_gbps", "L3 read, GB/s", ROOFLINE(levels[LEVEL_L3].read)},
    {"l3_copy_gbps", "L3 copy, GB/s", ROOFLINE(levels[LEVEL_L3].copy)},
    {"dram_read_gbps", "DRAM read, GB/s", ROOFLINE(levels[LEVEL_DRAM].read)},
    {"dram_copy_gbps", "DRAM copy, GB/s", ROOFLINE(levels[LEVEL_DRAM].copy)},
    {"dram_usual_read_gbps", "DRAM read as usual, GB/s", ROOFLINE(dram_usual), .revision = 1},
    {"element_bytes", "bytes per element", .offset = offsetof(Machine, element_bytes),
     .types = 1U << MACHINE_ACCELERATOR | 1U << MACHINE_MESH},
    {"cores", "cores", ACCELERATOR(cores)},
    {"clock_ghz", "clock, GHz", ACCELERATOR(clock_ghz)},
    {"flops_per_cycle", "vector FLOPs per core and cycle", ACCELERATOR(flops_per_cycle)},
    {"vector_width", "elements per vector", ACCELERATOR(vector_width)},
    {"vector_count", "vectors per core", ACCELERATOR(vector_count)},
    {"exp_flops", "FLOPs per exp", ACCELERATOR(exp_flops)},
    {"memory_gbps", "memory bandwidth, GB/s", ACCELERATOR(memory_gbps)},
    {"l2_bytes_per_cycle", "L2 bytes per cycle", ACCELERATOR(l2_bytes_per_cycle)},
    {"matrix_gflops", "matrix peak, GFLOP/s", ACCELERATOR(matrix_gflops)},
    {"launch_matmul_us", "matmul launch, us", ACCELERATOR(launch_matmul_us), .may_be_zero = true},
    {"launch_softmax_us", "softmax launch, us", ACCELERATOR(launch_softmax_us),
     .may_be_zero = true},
    {"launch_norm_us", "layer norm launch, us", ACCELERATOR(launch_norm_us), .may_be_zero = true},
    {"launch_gelu_us", "GELU launch, us", ACCELERATOR(launch_gelu_us), .may_be_zero = true},
    {"tiles", "compute tiles", MESH(tiles)},
    {"sram_bytes", "SRAM per tile, bytes", MESH(sram_bytes)},
    {"tile_gflops", "peak per tile, GFLOP/s", MESH(tile_gflops)},
    {"dram_gbps", "DRAM bandwidth, GB/s", MESH(dram_gbps)},
    {"dram_latency_ns", "DRAM latency, ns", MESH(dram_latency_ns), .may_be_zero = true},
    {"network_gbps", "network bandwidth, GB/s", MESH(network_gbps)},
    {"hop_latency_ns", "latency per hop, ns", MESH(hop_latency_ns), .may_be_zero = true},
};

const size_t MACHINE_FIELD_COUNT = COUNT_OF(MACHINE_FIELDS);

double machine_get(const Machine *machine, const MachineField *field) {
    return *(const double *)((const char *)machine + field->offset);
}

void machine_set(Machine *machine, const MachineField *field, double value) {
    *(double *)((char *)machine + field->offset) = value;
}

// A type without instructions of its own is multiplied in the next wider one that has them.
Precision op_precision(const Op *op, Isa isa) {
    const Tensor *src = op->tensors->src;
    bool native = isa.level == ISA_UNKNOWN || isa_support(isa, src->family) >= SUPPORT_VECTOR;
    if (src->family == TYPE_FP8 && !native)
        return isa.amx ? PRECISION_BF16 : PRECISION_F32;
    if (src->bits && src->bits <= 8)
        return PRECISION_INT8;
    return (src->bits == 16 && (native || src->family != TYPE_F16)) || op->is.may_round
               ? PRECISION_BF16
               : PRECISION_F32;
}

void machine_set_threads(Machine *machine, double threads) {
    Roofline *cpu = &machine->roofline;
    double factor = threads / cpu->threads;
    for (int precision = 0; precision < PRECISION_COUNT; precision++)
        cpu->peak[precision] *= factor;
    cpu->gemm *= factor;
    cpu->exp_rate *= factor;
    cpu->overhead_us = threads > 1 ? fmax(0, cpu->overhead_us + log2(factor) / 2) : 0;
    for (int level = 0; level < LEVEL_COUNT; level++) {
        double rate = level == LEVEL_DRAM
                          ? fmin(threads, CORES_FOR_DRAM) / fmin(cpu->threads, CORES_FOR_DRAM)
                          : factor;
        cpu->levels[level].bytes *= level < LEVEL_L3 ? factor : 1;
        cpu->levels[level].read *= rate;
        cpu->levels[level].copy *= rate;
        cpu->dram_usual *= level == LEVEL_DRAM ? rate : 1;
    }
    cpu->threads = threads;
}
