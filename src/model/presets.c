#include "model/presets.h"

#include <math.h>
#include <stdio.h>

#include "base/alloc.h"

#define KIB 1024.0
#define MIB (1024.0 * 1024.0)
#define GIB (1024.0 * 1024.0 * 1024.0)

// Nominal figures of one common part per core. A real machine's clock and memory differ.
typedef struct {
    const char *name;
    const char *isa;
    double cores;      // of a socket
    double most_cores; // of the family's largest machine
    double clock_ghz;
    double per_cycle[PRECISION_COUNT];
    double l1_kib;
    double l2_kib;
    double l3_kib;
    double dram_per_core;
    double dram_per_socket;
    double cache_width; // of L2 and L3, against that of most cores
} Core;

#define AVX512 "Intel AVX-512"
#define VNNI AVX512 " with Intel DL Boost"
#define BF16 VNNI " and bfloat16 support"
#define AMX AVX512 " with float16, Intel DL Boost and bfloat16 support and Intel AMX"
#define SVE(bits) "AArch64 SVE (" #bits " bits)"

static const Core CORES[] = {
    {"skylake", AVX512, 28, 56, 2.3, {64, 64, 128}, 32, 1024, 1408, 12, 128, 1},
    {"cascade-lake", VNNI, 28, 56, 2.4, {64, 64, 256}, 32, 1024, 1408, 12, 141, 1},
    {"ice-lake", VNNI, 32, 80, 2.8, {64, 64, 256}, 48, 1280, 1536, 14, 205, 1},
    {"sapphire-rapids", AMX, 48, 120, 2.8, {64, 1024, 2048}, 48, 2048, 1920, 12, 307, 1},
    {"zen3", "Intel AVX2", 64, 128, 3.0, {32, 32, 64}, 32, 512, 4096, 20, 205, 1},
    {"zen4", BF16, 96, 192, 3.4, {32, 64, 128}, 32, 1024, 4096, 30, 461, 1},
    {"zen5", BF16, 128, 256, 3.5, {64, 128, 256}, 48, 1024, 4096, 35, 576, 1.7},
    {"graviton2", "AArch64", 64, 64, 2.5, {16, 16, 64}, 64, 1024, 512, 18, 205, 1},
    {"graviton3", SVE(256), 64, 64, 2.6, {32, 128, 256}, 64, 1024, 512, 30, 307, 1},
    {"graviton4", SVE(128), 96, 192, 2.8, {32, 128, 256}, 64, 2048, 384, 30, 538, 1},
};

static const Accelerator A100 = {.cores = 108,
                                 .clock_ghz = 1.41,
                                 .flops_per_cycle = 512,
                                 .vector_width = 32,
                                 .vector_count = 4,
                                 .exp_flops = 35,
                                 .memory_gbps = 2039,
                                 .l2_bytes_per_cycle = 5120,
                                 .matrix_gflops = 312e3,
                                 .launch_matmul_us = 21,
                                 .launch_softmax_us = 12,
                                 .launch_norm_us = 45,
                                 .launch_gelu_us = 45};

static const Mesh TILED_NPU = {.tiles = 16,
                               .sram_bytes = 3 * MIB,
                               .tile_gflops = 8e3,
                               .dram_gbps = 100 * GIB / 1e9,
                               .dram_latency_ns = 100,
                               .network_gbps = 128 * GIB / 1e9,
                               .hop_latency_ns = 10};

// What most cores reach, where no table gives a figure.
static const double GEMM_EFFICIENCY = 0.85;
static const double FLOPS_PER_EXP = 32;
static const double L3_BYTES_PER_CYCLE = 20;
static const double COPY_SHARE = 0.75;

void preset_scale_rates(Roofline *cpu) {
    cpu->gemm = GEMM_EFFICIENCY * cpu->peak[PRECISION_F32];
    cpu->exp_rate = cpu->peak[PRECISION_F32] / FLOPS_PER_EXP;
}

static Machine cpu_machine(const Core *core, double threads) {
    Machine machine = {.origin = ORIGIN_PRESET, .name = label_printf("%s", core->name)};
    snprintf(machine.isa, sizeof machine.isa, "%s", core->isa);
    Roofline *cpu = &machine.roofline;
    cpu->threads = isnan(threads) ? core->cores : threads;
    cpu->isa = isa_from_header(core->isa);
    cpu->vector_bits = cpu->isa.vector_bits;
    cpu->cores = core->most_cores;
    cpu->sockets = core->most_cores > core->cores ? 2 : 1;
    cpu->threads_per_core = isa_is_x86(cpu->isa.level) ? 2 : 1;
    double cores = roofline_cores(cpu, cpu->threads);
    double cycles = cores * core->clock_ghz;
    for (int precision = 0; precision < PRECISION_COUNT; precision++)
        cpu->peak[precision] = cycles * core->per_cycle[precision];
    preset_scale_rates(cpu);
    cpu->overhead_us = 1 + log2(cpu->threads) / 2;
    double sockets = fmin(cpu->sockets, ceil(cores / core->cores));
    // A few threads still have a cluster's L3 to themselves.
    double sizes[LEVEL_COUNT] = {cores * core->l1_kib * KIB, cores * core->l2_kib * KIB,
                                 fmax(cores * core->l3_kib * KIB, 32 * MIB), 0};
    double reads[LEVEL_COUNT] = {
        2 * cycles * core->per_cycle[PRECISION_F32], cycles * 32 * core->cache_width,
        cycles * L3_BYTES_PER_CYCLE * core->cache_width,
        fmin(cores * core->dram_per_core, sockets * core->dram_per_socket)};
    for (int level = 0; level < LEVEL_COUNT; level++)
        cpu->levels[level] = (MemoryLevel){sizes[level], reads[level], COPY_SHARE * reads[level]};
    return machine;
}

bool preset_find(Machine *machine, const char *name, double threads) {
    for (size_t i = 0; i < COUNT_OF(CORES); i++) {
        if (string_is(name, CORES[i].name)) {
            *machine = cpu_machine(&CORES[i], threads);
            return true;
        }
    }
    *machine = (Machine){string_is(name, "a100") ? MACHINE_ACCELERATOR : MACHINE_MESH,
                         ORIGIN_PRESET,
                         .name = label_printf("%s", name),
                         .element_bytes = 2,
                         .accelerator = A100,
                         .mesh = TILED_NPU};
    return slice_is_one_of(slice_of(name), "a100 tiled-npu");
}

void preset_scale_peaks(Roofline *roofline, Isa isa, bool is_amd) {
    Support bf16_support = isa_support(isa, TYPE_BF16);
    Support int8_support = isa_support(isa, TYPE_INT8);
    // Intel's vector instruction for bf16 has half the throughput of an FMA.
    double bf16 = bf16_support == SUPPORT_TILE    ? 16
                  : bf16_support < SUPPORT_VECTOR ? 1
                  : !isa_is_x86(isa.level)        ? (isa.bf16 ? 4 : 1)
                  : is_amd                        ? 2
                                                  : 1;
    double int8 = int8_support == SUPPORT_TILE         ? 32
                  : int8_support < SUPPORT_VECTOR      ? 2
                  : !isa_is_x86(isa.level) && isa.bf16 ? 8
                                                       : 4;
    roofline->peak[PRECISION_BF16] = bf16 * roofline->peak[PRECISION_F32];
    roofline->peak[PRECISION_INT8] = int8 * roofline->peak[PRECISION_F32];
}

Machine preset_guess(const char *isa, double threads) {
    static const double f32_per_cycle[] = {
        [ISA_GENERIC] = 8, [ISA_SSE] = 8,   [ISA_AVX] = 16, [ISA_AVX2] = 32,
        [ISA_AVX512] = 64, [ISA_NEON] = 16, [ISA_SVE] = 32};
    bool named = isa_from_header(isa).level != ISA_UNKNOWN;
    isa = named ? isa : "Intel AVX2";
    Isa found = isa_from_header(isa);
    found.bf16 |= found.level == ISA_SVE;
    const char *name = named ? "a guess from the log's header" : "an assumed AVX2 CPU";
    Core core = {name, isa,
                 64,   fmax(128, isnan(threads) ? 0 : threads),
                 2.8,  {f32_per_cycle[found.level]},
                 32,   1024,
                 2048, 15,
                 250,  1};
    Machine machine = cpu_machine(&core, isnan(threads) ? 8 : threads);
    machine.origin = ORIGIN_GUESSED;
    preset_scale_peaks(&machine.roofline, found, true);
    return machine;
}
