#include "model/models.h"

#include "base/alloc.h"
#include "model/cost.h"

// Vector work per element, in units of one exp, so that the machine's own rate scales them.
static const double ACTIVATION_EXPS[] = {
    [ALG_GELU_ERF] = 3.5, [ALG_GELU_TANH] = 3.5, [ALG_TANH] = 3.5,
    [ALG_SWISH] = 2,      [ALG_SIGMOID] = 2,     [ALG_EXP] = 1};

// An exp is about this many plain vector instructions.
static const double INSTRUCTIONS_PER_EXP = 16;

// A pass over the data takes these besides its arithmetic: load, store, count and branch.
static const double INSTRUCTIONS_PER_PASS = 4;

// A layer norm loads a scale and a shift for each element, and applies them.
static const double INSTRUCTIONS_IF_AFFINE = 3;

// Summing a row's lanes, and dividing by the result, costs as much as this many more vectors.
static const double VECTORS_PER_ROW = 4;

// What the library spends on a call besides starting threads: arguments, dispatch and its timer.
static const double CALL_NS = 2000;

// A register tile is this many rows of two vectors.
static const double TILE_ROWS = 2;

// AMX's tiles are larger, and the caches cannot feed them at more than a part of their peak.
static const double AMX_TILE_SIDE = 16;
static const double AMX_ROW_BYTES = 64;
static const double AMX_EFFICIENCY = 0.35;

int roofline_level(const Roofline *cpu, double bytes) {
    int level = 0;
    double held = cpu->levels[0].bytes;
    while (level < LEVEL_DRAM && bytes > held)
        held += cpu->levels[++level].bytes;
    return level;
}

double roofline_bytes(const Op *op) {
    double bytes = op_bytes(op);
    return isnan(bytes) ? 4 * op_elements(op) : bytes;
}

// A cache is not simply full or not: hits fall off from half its size to twice its size.
static double hit_share(double capacity, double footprint) {
    return capacity > 0 ? fmin(1, fmax(0, log2(2 * capacity / fmax(footprint, 1)) / 2)) : 0;
}

// DRAM is shared with the rest of the machine, so it seldom gives its ceiling.
static double usual_read(const Roofline *cpu, int level) {
    return level == LEVEL_DRAM && cpu->dram_usual > 0 ? cpu->dram_usual : cpu->levels[level].read;
}

static double level_time(const Roofline *cpu, int level, double bytes, double written) {
    double copied = fmin(bytes, 2 * written);
    return copied / cpu->levels[level].copy + (bytes - copied) / usual_read(cpu, level);
}

// The time to move `bytes`, `written` of them outwards, for an op that touches `footprint` in all.
static double transfer_time(const Roofline *cpu, double bytes, double written, double footprint) {
    double time = 0;
    double left = 1;
    for (int level = 0; level < LEVEL_COUNT; level++) {
        double share =
            level == LEVEL_DRAM ? left : left * hit_share(cpu->levels[level].bytes, footprint);
        time += share * level_time(cpu, level, bytes, written);
        left -= share;
    }
    return time;
}

double roofline_coldness(const Roofline *cpu, const Op *op, double bytes) {
    if (roofline_level(cpu, bytes) == LEVEL_DRAM)
        return 1;
    double alone = transfer_time(cpu, 1, 0, roofline_bytes(op));
    double from_dram = 1 / usual_read(cpu, LEVEL_DRAM);
    double in_turn = transfer_time(cpu, 1, 0, bytes);
    return in_turn > alone && from_dram > alone ? fmin(1, (in_turn - alone) / (from_dram - alone))
                                                : 0;
}

static double lanes_of(const Roofline *cpu) {
    return fmax(1, cpu->vector_bits / 32);
}

static double peak_of(const Roofline *cpu, const Op *op) {
    double peak = cpu->peak[op_is_product(op) ? op_precision(op, cpu->isa) : PRECISION_F32];
    return op->tensors->src->family == TYPE_F64 ? peak / 2 : peak;
}

static double padding_of(double size, double unit) {
    return size > 0 ? round_up(size, unit) / size : 1;
}

// A convolution fills a tile's row from one row of its window, which is taken to be square.
static double amx_padding(const Op *op, Precision precision) {
    const Problem *problem = &op->problem;
    return padding_of(problem->m, AMX_TILE_SIDE) * padding_of(problem->n, AMX_TILE_SIDE) *
           padding_of(problem->k / sqrt(op_window(op)),
                      AMX_ROW_BYTES / (precision == PRECISION_INT8 ? 1 : 2));
}

// Work comes in whole register tiles, and in the same number of them for each thread.
static double product_time(const Roofline *cpu, const Op *op, double threads) {
    const Problem *problem = &op->problem;
    double lanes = lanes_of(cpu);
    bool depthwise = op->op_class == CLASS_CONVOLUTION && problem->n == 1;
    bool uses_amx = cpu->isa.amx && op_precision(op, cpu->isa) != PRECISION_F32;
    if (uses_amx && !depthwise)
        return op_flops(op) * amx_padding(op, op_precision(op, cpu->isa)) /
               (peak_of(cpu, op) * AMX_EFFICIENCY);
    double columns = depthwise ? problem->batch : problem->n;
    double tiles =
        (depthwise ? 1 : problem->batch) * ceil(problem->m / TILE_ROWS) * ceil(columns / lanes);
    double useful = problem->batch * problem->m * problem->n;
    double padding =
        useful > 0 && problem->m > 1 ? round_up(tiles, threads) * TILE_ROWS * lanes / useful : 1;
    // A depthwise kernel loads an operand for every multiply-add.
    double efficiency = cpu->gemm / cpu->peak[PRECISION_F32] / (depthwise ? 2 : 1);
    return op_flops(op) * padding /
           ((uses_amx ? cpu->peak[PRECISION_F32] : peak_of(cpu, op)) * efficiency);
}

static double exps_per_element(const Op *op) {
    if (op->op_class == CLASS_SOFTMAX)
        return 3;
    if (op->is.algorithm != ALG_OTHER && op->is.algorithm < COUNT_OF(ACTIVATION_EXPS))
        return ACTIVATION_EXPS[op->is.algorithm];
    double passes = op->op_class == CLASS_NORM ? 2 : 1;
    double others = passes * INSTRUCTIONS_PER_PASS +
                    (op->op_kind == KIND_LAYER_NORM && op->is.affine ? INSTRUCTIONS_IF_AFFINE : 0);
    return op->problem.src > 0 ? (op_flops(op) / op->problem.src + others) / INSTRUCTIONS_PER_EXP
                               : 0;
}

// Row-wise kinds give each thread whole rows, of whole vectors.
static double vector_time(const Roofline *cpu, const Op *op, double threads) {
    const Problem *problem = &op->problem;
    bool by_row = op->op_kind == KIND_SOFTMAX || op->op_kind == KIND_LAYER_NORM;
    double elements =
        by_row ? round_up(problem->m, threads) *
                     (round_up(problem->n, lanes_of(cpu)) + VECTORS_PER_ROW * lanes_of(cpu))
               : round_up(problem->src, threads * lanes_of(cpu));
    return elements * exps_per_element(op) / cpu->exp_rate;
}

// A GEMM first copies plain weights into panels, unless one row uses each of them only once.
// Integer instructions need them interleaved even then.
static bool packs_weights(const Op *op) {
    Layout layout = op->tensors->weights->layout;
    bool packed = layout == LAYOUT_BLOCKED || layout == LAYOUT_PACKED || op->op_kind == KIND_BRGEMM;
    return op->op_class == CLASS_MATMUL && !packed &&
           (op->problem.m > 1 || op->tensors->weights->bits == 8);
}

// Data that is too much for a level can still be in it in part, so only the excess must come from
// the next.
static double memory_bound(const Roofline *cpu, double bytes) {
    double bound = 0;
    for (int level = 0; level < LEVEL_COUNT && bytes > 0; level++) {
        const MemoryLevel *memory = &cpu->levels[level];
        if (memory->bytes > 0 || level == LEVEL_DRAM)
            bound = fmax(bound, bytes / fmax(memory->read, memory->copy));
        bytes -= memory->bytes;
    }
    return bound;
}

Estimate roofline_estimate(const Roofline *cpu, const Op *op, Conditions conditions) {
    double bytes = roofline_bytes(op);
    double written = isnan(op_bytes_written(op)) ? 4 * op->problem.dst : op_bytes_written(op);

    // Winograd's convolution needs up to four times fewer operations than the formula counts.
    double saving = op->is.algorithm == ALG_WINOGRAD ? 4 : 1;
    double bound =
        fmax(op_flops(op) * op->problem.needed / saving / peak_of(cpu, op),
             memory_bound(cpu, isnan(op_least_bytes(op)) ? bytes / 2 : op_least_bytes(op)));

    // A call on one of many threads has one thread's share of the machine.
    bool alone = conditions.one_thread;
    double threads = alone ? 1 : cpu->threads;
    double overhead = alone ? 0 : CALL_NS + cpu->overhead_us * NS_PER_US;
    unsigned weight_bits = op->tensors->weights->bits ? op->tensors->weights->bits : 32;
    double weights = op_is_product(op) ? fmin(bytes, op->problem.weights * weight_bits / 8) : 0;
    double cold = op->problem.batched ? 0 : conditions.cold_weights;

    double fetch = cold * weights / usual_read(cpu, LEVEL_DRAM) +
                   (1 - cold) * transfer_time(cpu, weights, 0, bytes);
    // A reorder's weights are its source.
    double cold_source = op->op_kind == KIND_REORDER ? cold * (bytes - written) : 0;
    double memory =
        cold_source / usual_read(cpu, LEVEL_DRAM) +
        transfer_time(cpu, bytes - weights - cold_source, written, bytes - cold * weights);
    // Kernels skip the padding above and below an image, but seldom that beside it.
    double compute = op_is_product(op)
                         ? product_time(cpu, op, threads) * sqrtf(op->problem.needed) / saving
                         : vector_time(cpu, op, threads);
    // No arithmetic runs while weights are packed, and a narrow one costs as much as a float.
    double packing =
        packs_weights(op) ? hypot(fetch, 4 * op->problem.weights / cpu->levels[LEVEL_L2].copy) : 0;
    memory += packs_weights(op) ? 0 : fetch;
    // Arithmetic and transfers overlap, but not fully.
    double working =
        (hypot(compute, memory) + packing) * (alone ? roofline_cores(cpu, cpu->threads) : 1);
    return estimate_from_parts(bound, working, overhead, compute > memory + packing);
}
