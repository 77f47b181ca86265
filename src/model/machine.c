#include "model/machine.h"

#include "base/alloc.h"

#define ROOFLINE(member) offsetof(Machine, roofline.member), 1U << MACHINE_ROOFLINE
#define ACCELERATOR(member) offsetof(Machine, accelerator.member), 1U << MACHINE_ACCELERATOR
#define MESH(member) offsetof(Machine, mesh.member), 1U << MACHINE_MESH

const MachineField MACHINE_FIELDS[] = {
    {"threads", "threads", ROOFLINE(threads), false, false},
    {"vector_bits", "vector width, bits", ROOFLINE(vector_bits), false, false},
    {"peak_f32_gflops", "f32 FMA peak, GFLOP/s", ROOFLINE(peak[PRECISION_F32]), false, false},
    {"peak_bf16_gflops", "bf16 peak, GFLOP/s", ROOFLINE(peak[PRECISION_BF16]), false, true},
    {"peak_int8_gops", "int8 peak, GOP/s", ROOFLINE(peak[PRECISION_INT8]), false, true},
    {"gemm_gflops", "blocked f32 GEMM, GFLOP/s", ROOFLINE(gemm), false, false},
    {"exp_per_ns", "vector exp, elements/ns", ROOFLINE(exp_rate), false, false},
    {"overhead_us", "thread start and join, us", ROOFLINE(overhead_us), true, false},
    {"l1_bytes", "L1 size, bytes", ROOFLINE(levels[LEVEL_L1].bytes), true, false},
    {"l1_read_gbps", "L1 read, GB/s", ROOFLINE(levels[LEVEL_L1].read), false, false},
    {"l1_copy_gbps", "L1 copy, GB/s", ROOFLINE(levels[LEVEL_L1].copy), false, false},
    {"l2_bytes", "L2 size, bytes", ROOFLINE(levels[LEVEL_L2].bytes), true, false},
    {"l2_read_gbps", "L2 read, GB/s", ROOFLINE(levels[LEVEL_L2].read), false, false},
    {"l2_copy_gbps", "L2 copy, GB/s", ROOFLINE(levels[LEVEL_L2].copy), false, false},
    {"l3_bytes", "L3 size, bytes", ROOFLINE(levels[LEVEL_L3].bytes), true, false},
    {"l3_read_gbps", "L3 read, GB/s", ROOFLINE(levels[LEVEL_L3].read), false, false},
    {"l3_copy_gbps", "L3 copy, GB/s", ROOFLINE(levels[LEVEL_L3].copy), false, false},
    {"dram_read_gbps", "DRAM read, GB/s", ROOFLINE(levels[LEVEL_DRAM].read), false, false},
    {"dram_copy_gbps", "DRAM copy, GB/s", ROOFLINE(levels[LEVEL_DRAM].copy), false, false},
    {"element_bytes", "bytes per element", offsetof(Machine, element_bytes),
     1U << MACHINE_ACCELERATOR | 1U << MACHINE_MESH, false, false},
    {"cores", "cores", ACCELERATOR(cores), false, false},
    {"clock_ghz", "clock, GHz", ACCELERATOR(clock_ghz), false, false},
    {"flops_per_cycle", "vector FLOPs per core and cycle", ACCELERATOR(flops_per_cycle), false,
     false},
    {"vector_width", "elements per vector", ACCELERATOR(vector_width), false, false},
    {"vector_count", "vectors per core", ACCELERATOR(vector_count), false, false},
    {"exp_flops", "FLOPs per exp", ACCELERATOR(exp_flops), false, false},
    {"memory_gbps", "memory bandwidth, GB/s", ACCELERATOR(memory_gbps), false, false},
    {"l2_bytes_per_cycle", "L2 bytes per cycle", ACCELERATOR(l2_bytes_per_cycle), false, false},
    {"matrix_gflops", "matrix peak, GFLOP/s", ACCELERATOR(matrix_gflops), false, false},
    {"launch_matmul_us", "matmul launch, us", ACCELERATOR(launch_matmul_us), true, false},
    {"launch_softmax_us", "softmax launch, us", ACCELERATOR(launch_softmax_us), true, false},
    {"launch_norm_us", "layer norm launch, us", ACCELERATOR(launch_norm_us), true, false},
    {"launch_gelu_us", "GELU launch, us", ACCELERATOR(launch_gelu_us), true, false},
    {"tiles", "compute tiles", MESH(tiles), false, false},
    {"sram_bytes", "SRAM per tile, bytes", MESH(sram_bytes), false, false},
    {"tile_gflops", "peak per tile, GFLOP/s", MESH(tile_gflops), false, false},
    {"dram_gbps", "DRAM bandwidth, GB/s", MESH(dram_gbps), false, false},
    {"dram_latency_ns", "DRAM latency, ns", MESH(dram_latency_ns), true, false},
    {"network_gbps", "network bandwidth, GB/s", MESH(network_gbps), false, false},
    {"hop_latency_ns", "latency per hop, ns", MESH(hop_latency_ns), true, false},
};

const size_t MACHINE_FIELD_COUNT = COUNT_OF(MACHINE_FIELDS);

double machine_get(const Machine *machine, const MachineField *field) {
    double value;
    memcpy(&value, (const char *)machine + field->offset, sizeof value);
    return value;
}

void machine_set(Machine *machine, const MachineField *field, double value) {
    memcpy((char *)machine + field->offset, &value, sizeof value);
}

Precision op_precision(const Op *op) {
    unsigned bits = op->tensors->src->bits;
    if (bits && bits <= 8)
        return PRECISION_INT8;
    return bits == 16 || op->is.may_round ? PRECISION_BF16 : PRECISION_F32;
}
