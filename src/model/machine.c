#include "model/machine.h"

#include <math.h>

#include "base/alloc.h"

// About so many cores fill a socket's memory channels.
static const double CORES_FOR_DRAM = 10;

static const double USUAL_MOST_CORES_PER_SOCKET = 64;

#define ROOFLINE(member)                                                                           \
    .offset = offsetof(Machine, roofline.member), .types = 1U << MACHINE_ROOFLINE
#define ACCELERATOR(member)                                                                        \
    .offset = offsetof(Machine, accelerator.member), .types = 1U << MACHINE_ACCELERATOR
#define MESH(member) .offset = offsetof(Machine, mesh.member), .types = 1U << MACHINE_MESH

const MachineField MACHINE_FIELDS[] = {
    {"threads", "threads", ROOFLINE(threads)},
    {"machine_cores", "cores of the machine", ROOFLINE(cores), .revision = 2},
    {"threads_per_core", "threads per core", ROOFLINE(threads_per_core), .revision = 2},
    {"sockets", "sockets", ROOFLINE(sockets), .revision = 2},
    {"vector_bits", "vector width, bits", ROOFLINE(vector_bits)},
    {"peak_f32_gflops", "f32 FMA peak, GFLOP/s", ROOFLINE(peak[PRECISION_F32])},
    {"peak_bf16_gflops", "bf16 peak, GFLOP/s", ROOFLINE(peak[PRECISION_BF16])},
    {"peak_int8_gops", "int8 peak, GOP/s", ROOFLINE(peak[PRECISION_INT8])},
    {"gemm_gflops", "large f32 matmul, GFLOP/s", ROOFLINE(gemm)},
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

uint64_t machine_field_bit(const Machine *machine, const double *value) {
    size_t index = 0;
    while (MACHINE_FIELDS[index].offset != (size_t)((const char *)value - (const char *)machine))
        index++;
    return UINT64_C(1) << index;
}

// A type without instructions of its own is multiplied in the next wider one that has them. The
// kernel's name can show tiles that the machine's file does not.
Precision op_precision(const Op *op, Isa isa) {
    TypeFamily type = op->tensors->src->family;
    unsigned bits = op->tensors->src->bits;
    bool has_tiles = isa.amx && op->is.isa.amx;
    bool native = isa.level == ISA_UNKNOWN || has_tiles || isa_support(isa, type) >= SUPPORT_VECTOR;
    if (type == TYPE_FP8 && !native)
        return isa.amx ? PRECISION_BF16 : PRECISION_F32;
    if (bits && bits <= 8)
        return PRECISION_INT8;
    // On x86, only tiles make use of leave to round.
    bool rounds = op->is.may_round && (!isa_is_x86(isa.level) || has_tiles ||
                                       (isa.amx && op->is.isa.level == ISA_UNKNOWN));
    return (bits == 16 && (native || type != TYPE_F16)) || rounds ? PRECISION_BF16 : PRECISION_F32;
}

double roofline_cores(const Roofline *cpu, double threads) {
    return fmax(fmin(threads, cpu->cores), threads / cpu->threads_per_core);
}

// Threads fill one socket before the next, and have only their sockets' memory channels.
static double dram_share(const Roofline *cpu, double cores) {
    return fmin(cores,
                CORES_FOR_DRAM * fmin(cpu->sockets, ceil(cores * cpu->sockets / cpu->cores)));
}

void roofline_set_threads(Roofline *cpu, double threads) {
    if (threads == cpu->threads)
        return;
    double before = roofline_cores(cpu, cpu->threads);
    double after = roofline_cores(cpu, threads);
    double factor = after / before;
    for (int precision = 0; precision < PRECISION_COUNT; precision++)
        cpu->peak[precision] *= factor;
    cpu->gemm *= factor;
    cpu->exp_rate *= factor;
    cpu->overhead_us =
        threads > 1 ? fmax(0, cpu->overhead_us + log2(threads / cpu->threads) / 2) : 0;
    for (int level = 0; level < LEVEL_COUNT; level++) {
        double rate =
            level == LEVEL_DRAM ? dram_share(cpu, after) / dram_share(cpu, before) : factor;
        cpu->levels[level].bytes *= level < LEVEL_L3 ? factor : 1;
        cpu->levels[level].read *= rate;
        cpu->levels[level].copy *= rate;
        cpu->dram_usual *= level == LEVEL_DRAM ? rate : 1;
    }
    cpu->threads = threads;
}

// A few threads were more likely a part of the machine, or virtual.
void roofline_assume_cores(Roofline *cpu) {
    cpu->cores = cpu->threads;
    cpu->threads_per_core = isa_is_x86(cpu->isa.level) && cpu->threads > CORES_FOR_DRAM ? 2 : 1;
    cpu->sockets = ceil(cpu->cores / USUAL_MOST_CORES_PER_SOCKET);
}
