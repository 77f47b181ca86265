#include "model/calibrate/library_rates.h"

#include <sys/param.h>

#include "base/clock.h"
#include "base/spread.h"
#include "base/stats.h"
#include "model/cost.h"
#include "model/models.h"
#include "model/rates.h"

// The ops take turns, so that a noisy second spoils one timing of a few, and the last turn ends
// when the time is up.
enum { TURNS = 5, CANDIDATES_PER_OP = 20 };
_Static_assert((int)RATE_SIZES <= (int)SPREAD_AXES, "each size needs an axis");
static const double OP_NS = 2e6;
static const double LONGEST_OP_NS = 2e9;

// So a larger machine gets larger ops.
static const double LONGEST_CALL_NS = 6e6;
static const double LARGEST_BYTES = 5e8;

// The libraries take turns too, each with its share of so many ops.
enum { STRETCH = 128, BLAS_SHAPES = 56 };

// A class, whether its weights are cold, and its number of shapes in f32 and in each other type.
#define FOR_EACH_SET(SET)                                                                          \
    SET(RATE_MATMUL, false, 112, 32)                                                               \
    SET(RATE_MATMUL, true, 28, 0)                                                                  \
    SET(RATE_LINEAR, false, 32, 24)                                                                \
    SET(RATE_LINEAR, true, 12, 12)                                                                 \
    SET(RATE_PACKED_MATMUL, false, 32, 20)                                                         \
    SET(RATE_PACKED_MATMUL, true, 12, 10)                                                          \
    SET(RATE_CONVOLUTION, false, 76, 18)                                                           \
    SET(RATE_DEPTHWISE, false, 12, 0)                                                              \
    SET(RATE_SOFTMAX, false, 32, 0)                                                                \
    SET(RATE_LAYER_NORM, false, 26, 0)                                                             \
    SET(RATE_BARE_NORM, false, 26, 0)                                                              \
    SET(RATE_GELU, false, 24, 0)                                                                   \
    SET(RATE_RELU, false, 40, 0)                                                                   \
    SET(RATE_IMAGE_REORDER, false, 20, 8)                                                          \
    SET(RATE_WEIGHTS_REORDER, false, 20, 8)                                                        \
    SET(RATE_WEIGHTS_REORDER, true, 16, 6)                                                         \
    SET(RATE_BLOCKED_REORDER, false, 20, 4)

#define AS_SET(...) {__VA_ARGS__},
static const struct {
    RateClass rate_class;
    bool cold_weights;
    size_t in_f32;
    size_t in_others;
} SETS[] = {FOR_EACH_SET(AS_SET)};

// Half as many again are timed on fewer threads. A BLAS has two sets, and all of them twice.
// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define SHAPES_PLUS(rate_class, cold_weights, in_f32, in_others) (in_f32) + 3 * (in_others) +
_Static_assert((FOR_EACH_SET(SHAPES_PLUS) 0) * 3 / 2 + 4 * BLAS_SHAPES <= MOST_RATES,
               "a machine with every type must have room for all its rates");

// A multiple of `unit` between `low` and `high`, on a log scale.
static float size_at(size_t shape, size_t axis, double low, double high, double unit) {
    double where = spread_point(shape, axis);
    return (float)(unit * fmax(1, round(low * pow(high / low, where) / unit)));
}

static void choose_sizes(Rate *rate, size_t shape, double cores) {
    float *sizes = rate->sizes;
    if (rate_sizes(rate->rate_class) == SIZES_OF_ROWS) {
        sizes[1] = size_at(shape, 1, 64, 4096, 64);
        sizes[0] = size_at(shape, 0, 1e4 / sizes[1], 2e7 * sqrt(cores) / sizes[1], 2);
    } else if (rate_sizes(rate->rate_class) == SIZES_OF_PRODUCT) {
        // About a fifth of them come to one row.
        sizes[0] = size_at(shape, 0, 0.25, (rate->cold_weights ? 256 : 3000) * sqrt(cores), 1);
        sizes[1] = size_at(shape, 1, rate->cold_weights ? 384 : 96, 6144, 64);
        sizes[2] = size_at(shape, 2, rate->cold_weights ? 384 : 96, 6144, 64);
    } else {
        // As in a CNN, smaller images have more channels.
        sizes[0] = size_at(shape, 2, 0.8, 8 * cores, 1);
        sizes[1] = size_at(shape, 0, 7, 112, 1);
        sizes[2] = size_at(shape, 1, 1200 / sizes[1], 12000 / sizes[1], 16);
        sizes[3] = size_at(shape, 3, 1200 / sizes[1], 12000 / sizes[1], 16);
        sizes[3] = rate->rate_class == RATE_DEPTHWISE ? sizes[2] : sizes[3];
        sizes[4] = rate->rate_class == RATE_DEPTHWISE || shape % 2 ? 3 : 1;
        sizes[5] = shape % 8 == 1 ? 2 : 1;
    }
}

static ReplayResult run(Replayer *replayer, const Rate *rate, double ns) {
    AUTO(catalog_free) Catalog catalog = {0};
    Request request = {.threads = rate->threads, .cold_weights = rate->cold_weights, .ns = ns};
    spec_read(&request.spec, rate_op(&catalog, rate));
    return replayer_run(replayer, &request, LONGEST_OP_NS);
}

// A reference kernel is no use of the type, and would take all the time.
static bool has_kernel(Replayer *replayer, Rate rate) {
    choose_sizes(&rate, 1, 1);
    const Op *made = run(replayer, &rate, 0).op;
    return made && !made->is.reference;
}

static void add_shapes(Machine *machine, Rate rate, size_t count) {
    AUTO(catalog_free) Catalog catalog = {0};
    Roofline cpu = machine->roofline;
    roofline_set_threads(&cpu, rate.threads);
    size_t wanted = machine->rate_count + count;
    for (size_t shape = 0; shape < CANDIDATES_PER_OP * count && machine->rate_count < wanted;
         shape++) {
        choose_sizes(&rate, shape, machine->roofline.threads);
        const Op *op = rate_op(&catalog, &rate);
        double longest = (rate_sizes(rate.rate_class) == SIZES_OF_ROWS ? 3 : 1) * LONGEST_CALL_NS;
        if (roofline_estimate(&cpu, op, (Conditions){rate.cold_weights, false}).predicted <
                longest &&
            op_bytes(op) < LARGEST_BYTES)
            machine->rates[machine->rate_count++] = rate;
    }
}

// `fewer` are timed on fewer threads, in turn on one and on a few, to show how they scale.
static void add_set(Machine *machine, const Replayer *replayer, Rate rate, size_t count,
                    size_t fewer) {
    uint16_t all = rate.threads = (uint16_t)machine->roofline.threads;
    uint16_t few = (uint16_t)(all >= 8 ? sqrt(all) : 0);
    add_shapes(machine, rate, count);
    for (int part = 0; part < (few ? 2 : 1) && all > 1 && replayer_facts(replayer)->sets_threads;
         part++) {
        rate.threads = part ? few : 1;
        add_shapes(machine, rate, few ? fewer / 2 : fewer);
    }
}

static void choose_ops(Machine *machine, Replayer *replayer) {
    static const TypeFamily types[] = {TYPE_F32, TYPE_INT8, TYPE_BF16, TYPE_F16};
    uint16_t all = (uint16_t)machine->roofline.threads;
    for (size_t type = 0; type < COUNT_OF(types); type++) {
        for (size_t set = 0; set < COUNT_OF(SETS); set++) {
            Rate rate = {SETS[set].rate_class, types[type], SETS[set].cold_weights, all, .us = 0};
            size_t count = type ? SETS[set].in_others : SETS[set].in_f32;
            // The products come first, and a type without them has no use for reorders.
            if (count && (!rate_is_reorder(rate.rate_class) || rates_cover(machine, rate.type)) &&
                has_kernel(replayer, rate))
                add_set(machine, replayer, rate, count, count / 2);
        }
    }
}

// The best of a few tries at a size that suits the machine, in FLOPs or elements per ns; or 0.
static double best_rate(Replayer *replayer, const Rate *rate, double work) {
    double best = 0;
    for (int turn = 0; turn < TURNS; turn++)
        best = fmax(best, work / run(replayer, rate, OP_NS).ns);
    return best;
}

static void measure_usual_rates(Machine *machine, Replayer *replayer) {
    // oneDNN's GELU takes the time of so many exps.
    static const double EXPS_PER_GELU = 3.5;
    Roofline *cpu = &machine->roofline;
    uint16_t threads = (uint16_t)cpu->threads;
    float rows = 256.0F * (float)threads;
    double gemm = best_rate(
        replayer, &(Rate){RATE_MATMUL, TYPE_F32, false, threads, {rows, 768, 768}, .us = 0},
        2.0 * rows * 768 * 768);
    double exps =
        best_rate(replayer, &(Rate){RATE_GELU, TYPE_F32, false, threads, {rows, 128}, .us = 0},
                  EXPS_PER_GELU * rows * 128);
    if (gemm > 0 && exps > 0) {
        cpu->gemm = gemm;
        cpu->exp_rate = exps;
        machine->from_table &=
            ~(machine_field_bit(machine, &cpu->gemm) | machine_field_bit(machine, &cpu->exp_rate));
    }
}

// No ceiling is below what the library reached.
static void raise_peaks(Machine *machine) {
    AUTO(catalog_free) Catalog catalog = {0};
    Roofline *cpu = &machine->roofline;
    cpu->peak[PRECISION_F32] = fmax(cpu->peak[PRECISION_F32], cpu->gemm);
    for (const Rate *rate = machine->rates; rate < machine->rates + machine->rate_count; rate++) {
        const Op *op = rate_op(&catalog, rate);
        double *peak = &cpu->peak[op_precision(op, cpu->isa)];
        if (op->op_class == CLASS_MATMUL && rate->threads == cpu->threads)
            *peak = fmax(*peak, op_flops(op) / (rate->us * NS_PER_US));
    }
    for (Precision precision = 0; precision < PRECISION_COUNT; precision++)
        cpu->peak[precision] = fmax(cpu->peak[precision], cpu->peak[PRECISION_F32]);
}

typedef struct {
    double ns[TURNS];
    size_t count;
} Timings;

typedef struct {
    const Machine *machine;
    const size_t *order;
    Timings *timings; // by rate
    double stopped;   // by Ctrl-Z, which uses up none of the time
} Turns;

static double running_clock(const Turns *turns) {
    return clock_now_ns() - turns->stopped;
}

// Times those of a stretch's ops that are this library's, until `end`.
static void time_stretch(Turns *turns, size_t first, Replayer *replayer, bool is_blas, double end) {
    size_t count = turns->machine->rate_count;
    size_t last = MIN(TURNS * count, first + STRETCH);
    for (size_t step = first; step < last && running_clock(turns) < end; step++) {
        size_t index = turns->order[step % count];
        const Rate *rate = &turns->machine->rates[index];
        if ((rate->rate_class == RATE_BLAS) != is_blas)
            continue;
        double start = clock_now_ns();
        double ns = run(replayer, rate, OP_NS).ns;
        double took = clock_now_ns() - start;
        if (ns > 0)
            turns->timings[index].ns[turns->timings[index].count++] = ns;
        turns->stopped += ns > 0 && took > LONGEST_OP_NS ? took : 0;
    }
    replayer_pause(replayer);
}

// Each class is spread over the whole turn, so that a slow second hits all classes alike, and a
// turn that is cut misses none.
static void take_turns(const Machine *machine, Replayer *onednn, Replayer *blas, Timings *timings,
                       double end, Progress *progress) {
    double start = clock_now_ns();
    size_t steps = TURNS * machine->rate_count;
    AUTO_FREE size_t *order = spread_order(machine->rate_count);
    Turns turns = {machine, order, timings, 0};
    for (size_t first = 0; first < steps && running_clock(&turns) < end; first += STRETCH) {
        double begun = running_clock(&turns);
        progress(fmax((begun - start) / (end - start), (double)first / (double)steps), "real ops");
        if (onednn)
            time_stretch(&turns, first, onednn, false, end);
        // A slow BLAS gets only half of the time that oneDNN took.
        double now = running_clock(&turns);
        if (blas)
            time_stretch(&turns, first, blas, true,
                         onednn ? fmin(end, now + (now - begun) / 2) : end);
    }
}

// Gives each rate its median time, and drops those that have none. Returns the drift.
static double keep_timed(Machine *machine, Timings *timings) {
    size_t count = machine->rate_count;
    machine->rate_count = 0;
    AUTO_FREE ARRAY(double) drifts = {0};
    for (size_t i = 0; i < count; i++) {
        double usual = stats_median(timings[i].ns, timings[i].count);
        double best = usual;
        for (size_t turn = 0; turn < timings[i].count; turn++)
            best = fmin(best, timings[i].ns[turn]);
        if (timings[i].count > 1)
            ARRAY_PUSH(drifts, usual / best - 1);
        machine->rates[i].us = (float)(usual / NS_PER_US);
        if (timings[i].count)
            machine->rates[machine->rate_count++] = machine->rates[i];
    }
    return stats_median(drifts.items, drifts.count);
}

double calibrate_rates(Machine *machine, Replayer *onednn, Replayer *blas, double end,
                       Progress *progress) {
    if (onednn) {
        measure_usual_rates(machine, onednn);
        choose_ops(machine, onednn);
        machine->library = replayer_facts(onednn)->version;
    }
    for (int cold = 0; blas && cold < 2; cold++)
        add_set(machine, blas, (Rate){RATE_BLAS, TYPE_F32, cold, .us = 0}, BLAS_SHAPES,
                BLAS_SHAPES);
    AUTO_FREE Timings *timings = alloc_zeroed(machine->rate_count, sizeof *timings);
    take_turns(machine, onednn, blas, timings, end, progress);
    double drift = keep_timed(machine, timings);
    if (blas && rates_thread_counts(machine, RATE_BLAS))
        machine->blas = replayer_facts(blas)->source;
    raise_peaks(machine);
    rates_prepare(machine);
    return drift;
}

bool calibrate_try_blas(Replayer *replayer, Error *error) {
    const char *failure =
        run(replayer, &(Rate){RATE_BLAS, TYPE_F32, false, 1, {8, 64, 64}, .us = 0}, 0).failure;
    return !failure || FAIL(error, "--blas: this BLAS fails on the simplest product: %s", failure);
}
