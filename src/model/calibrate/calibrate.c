#include "model/calibrate/calibrate.h"

#include <stdio.h>
#include <sys/param.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/stats.h"
#include "model/calibrate/host.h"
#include "model/calibrate/library_rates.h"
#include "model/calibrate/team.h"
#include "model/presets.h"

// The probes take turns, so that a noisy second spoils a part of each rather than all of one.
enum { TURNS = 24, MOST_TRIALS = 1000, FMA_ROUNDS = 2000 };
static const double TURN_NS = 12e6;

// Trials are short, so that most of them escape other programs' time slices.
static const double TRIAL_NS = 0.3e6;
static const double LOOKS_AT_THE_CLOCK = 10;
static const size_t DRAM_TRIAL_FLOATS = 1 << 20;

// A ceiling is nearly the best trial. A usual rate is that of a quiet moment, which repeats far
// better than the median does.
static const double CEILING = 0.99;
static const double USUAL = 0.75;

static const double MOST_DRAM_BYTES = 4e9;

// The libraries have what the ceilings leave of the time, since a longer look evens out more of a
// shared host's load. They keep enough to be of use where the ceilings are slow to measure.
static const double ALL_NS = 27.5e9;
static const double LEAST_FOR_LIBRARIES_NS = 10e9;

typedef enum { PROBE_FILL, PROBE_IDLE, PROBE_FMA, PROBE_NARROW, PROBE_READ, PROBE_COPY } ProbeType;

typedef struct {
    ProbeType type;
    const char *activity;
    size_t floats; // per thread
    double work;   // per thread and repeat, in the result's unit
    double *result;
    double quantile; // of the trials' rates
    PeakKernel *narrow;
    size_t whole; // floats that the trials go through in turn, if more than they each take
    size_t repeats;
    ARRAY(double) rates;
} Probe;

typedef struct {
    const Kernels *kernels;
    float **arrays; // one per thread, first touched by it
    const Probe *probe;
    size_t offset;
    size_t swept;
    double deadline;     // until which each thread repeats its work, if there is one
    _Atomic size_t done; // repeats, by all threads
} Bench;

static void run_once(const Bench *bench, float *array) {
    const Kernels *kernels = bench->kernels;
    size_t floats = bench->probe->floats;
    switch (bench->probe->type) {
    case PROBE_FILL:
        for (size_t i = 0; i < floats; i++)
            array[i] = 1e-3F;
        break;
    case PROBE_IDLE:
        break;
    case PROBE_FMA:
        kernels->fma(FMA_ROUNDS, array[0]);
        break;
    case PROBE_NARROW:
        bench->probe->narrow(FMA_ROUNDS);
        break;
    case PROBE_READ:
        kernels->sum(array, floats);
        break;
    case PROBE_COPY:
        kernels->scale(array + floats / 2, array, floats / 2, 1);
        break;
    }
}

// Each thread does what it can in the time, so that a hybrid CPU's fast cores wait for no slow one.
static void run_job(void *context, size_t member) {
    Bench *bench = context;
    size_t done = 0;
    do {
        for (size_t i = 0; i < bench->probe->repeats; i++)
            run_once(bench, bench->arrays[member] + bench->offset);
        done += bench->probe->repeats;
    } while (bench->deadline > 0 && clock_now_ns() < bench->deadline);
    if (bench->probe->type != PROBE_IDLE)
        bench->done += done;
}

static double run_trial(Team *team, Bench *bench, double ns) {
    bench->deadline = ns > 0 ? clock_now_ns() + ns : 0;
    bench->done = 0;
    const Probe *probe = bench->probe;
    bench->offset = probe->whole ? (bench->swept += probe->floats) % probe->whole : 0;
    return fmax(1, team_run(team, run_job, bench));
}

static void take_turn(Team *team, Bench *bench, Probe *probe) {
    bench->probe = probe;
    double end = clock_now_ns() + TURN_NS;
    // The first run loads the caches, and the second sizes the trials.
    probe->repeats = 1;
    run_trial(team, bench, 0);
    double once = run_trial(team, bench, 0);
    bool repeats = probe->type != PROBE_IDLE && !probe->whole;
    probe->repeats = repeats ? (size_t)fmax(1, TRIAL_NS / LOOKS_AT_THE_CLOCK / once) : 1;
    size_t trials = 0;
    do {
        double ns = run_trial(team, bench, repeats ? TRIAL_NS : 0);
        ARRAY_PUSH(probe->rates, probe->type == PROBE_IDLE
                                     ? ns / NS_PER_US
                                     : probe->work * (double)bench->done / ns);
    } while (clock_now_ns() < end && ++trials < MOST_TRIALS);
}

// A size well inside a level and well outside the one before.
static size_t floats_in_level(const Host *host, int level) {
    const double *caches = host->cache_bytes;
    double bytes =
        level == LEVEL_DRAM ? fmin(fmax(8 * host_cache_bytes(host), 128e6), MOST_DRAM_BYTES)
        : level == LEVEL_L3
            ? fmax(caches[level] / 4, caches[LEVEL_L2] + fmin(caches[LEVEL_L2], caches[level] / 2))
            : caches[level] / 2;
    size_t grain = (size_t)2 * KERNEL_GRAIN;
    return (size_t)fmax(1, bytes / sizeof(float) / (double)(host->threads * grain)) * grain;
}

static size_t plan_probes(Probe *probes, const Host *host, const Kernels *kernels, Roofline *cpu) {
    static const char *const level_names[LEVEL_COUNT] = {"L1 bandwidth", "L2 bandwidth",
                                                         "L3 bandwidth", "DRAM bandwidth"};
    size_t count = 0;
    probes[count++] =
        (Probe){PROBE_IDLE, "thread start", .result = &cpu->overhead_us, .quantile = 0.5};
    probes[count++] = (Probe){PROBE_FMA, "FMA peak", .work = FMA_ROUNDS * kernels->flops_per_round,
                              .result = &cpu->peak[PRECISION_F32], .quantile = CEILING};
    for (Precision type = PRECISION_BF16; type < PRECISION_COUNT && !cpu->isa.amx; type++) {
        PeakKernel *narrow = narrow_kernel(type, kernels->vector_bits);
        if (narrow)
            probes[count++] = (Probe){PROBE_NARROW,
                                      "narrow types' peaks",
                                      .work = FMA_ROUNDS * narrow(1),
                                      .result = &cpu->peak[type],
                                      .quantile = CEILING,
                                      .narrow = narrow};
    }
    for (int level = 0; level < LEVEL_COUNT; level++) {
        size_t floats = level == LEVEL_DRAM ? DRAM_TRIAL_FLOATS : floats_in_level(host, level);
        size_t whole =
            level == LEVEL_DRAM ? (floats_in_level(host, level) / floats + 1) * floats : 0;
        double bytes = (double)(floats * sizeof(float));
        MemoryLevel *memory = &cpu->levels[level];
        memory->bytes = level < LEVEL_DRAM ? host->cache_bytes[level] : 0;
        probes[count++] = (Probe){PROBE_READ, level_names[level], floats, bytes, &memory->read,
                                  CEILING,    .whole = whole};
        probes[count++] = (Probe){PROBE_COPY, level_names[level], floats, bytes, &memory->copy,
                                  USUAL,      .whole = whole};
    }
    return count;
}

// The share of the FMA trials' time that was lost, against their best rate.
static double lost_share(const Probe *probe) {
    double time = 0;
    for (size_t i = 0; i < probe->rates.count; i++)
        time += 1 / probe->rates.items[i];
    return 1 - ratio((double)probe->rates.count / time, *probe->result);
}

static double measure(Team *team, const Host *host, Bench *bench, Roofline *cpu,
                      Progress *progress) {
    Probe probes[4 + 2 * LEVEL_COUNT];
    size_t count = plan_probes(probes, host, bench->kernels, cpu);
    Probe fill = {PROBE_FILL, .floats = KERNEL_GRAIN, .repeats = 1};
    for (size_t i = 0; i < count; i++)
        fill.floats = MAX(fill.floats, MAX(probes[i].floats, probes[i].whole));
    bench->arrays = alloc_zeroed(host->threads, sizeof *bench->arrays);
    for (size_t i = 0; i < host->threads; i++)
        bench->arrays[i] = alloc_checked(aligned_alloc(64, fill.floats * sizeof(float)));
    bench->probe = &fill;
    team_run(team, run_job, bench);

    for (size_t turn = 0; turn < TURNS * count; turn++) {
        progress((double)turn / (double)(TURNS * count), probes[turn % count].activity);
        take_turn(team, bench, &probes[turn % count]);
    }
    double lost = 0;
    for (Probe *probe = probes; probe < probes + count; probe++) {
        *probe->result = stats_quantile(probe->rates.items, probe->rates.count, probe->quantile);
        if (probe->type == PROBE_READ && probe->whole)
            cpu->dram_usual = stats_quantile(probe->rates.items, probe->rates.count, USUAL);
        lost = probe->type == PROBE_FMA ? lost_share(probe) : lost;
        free(probe->rates.items);
    }
    for (size_t i = 0; i < host->threads; i++)
        free(bench->arrays[i]);
    free(bench->arrays);
    *bench = (Bench){0};
    return lost;
}

const Kernels *kernels_find(Slice name) {
    const Kernels *all[] = {
#ifdef __x86_64__
        __builtin_cpu_supports("avx512f") ? &KERNELS_AVX512 : NULL,
        __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") ? &KERNELS_AVX2 : NULL,
#elif defined(__aarch64__)
        &KERNELS_NEON,
#endif
        &KERNELS_PORTABLE};
    for (size_t i = 0; i < COUNT_OF(all); i++) {
        if (all[i] && (!name.length || slice_is(name, all[i]->name)))
            return all[i];
    }
    return NULL;
}

// With narrower kernels, or a library that is held back, it stands for a machine without wider
// ones.
static void name_isa(Machine *machine, const Host *host, bool is_narrowed,
                     const Replayer *replayer) {
    const char *library = replayer ? replayer_facts(replayer)->isa : "";
    Isa used = isa_from_header(library);
    bool is_held = used.level != ISA_UNKNOWN &&
                   (used.level != host->features.level || used.amx != host->features.amx);
    snprintf(machine->isa, sizeof machine->isa, "%s",
             is_held       ? library
             : is_narrowed ? "Intel AVX2"
                           : host->isa.text);
    machine->roofline.isa = is_held || is_narrowed ? isa_from_header(machine->isa) : host->features;
}

static void fill_from_table(Machine *machine, bool is_amd) {
    Roofline *cpu = &machine->roofline;
    Roofline nominal = *cpu;
    preset_scale_peaks(&nominal, cpu->isa, is_amd);
    for (int precision = PRECISION_BF16; precision < PRECISION_COUNT; precision++) {
        double *peak = &cpu->peak[precision];
        machine->from_table |= *peak == 0 ? machine_field_bit(machine, peak) : 0;
        *peak = *peak > 0 ? fmax(*peak, cpu->peak[PRECISION_F32]) : nominal.peak[precision];
    }
    preset_scale_rates(cpu);
    machine->from_table |=
        machine_field_bit(machine, &cpu->gemm) | machine_field_bit(machine, &cpu->exp_rate);
}

bool calibrate_machine(Machine *machine, Calibration *calibration, Error *error) {
    double end = clock_now_ns() + ALL_NS;
    const Kernels *kernels = kernels_find(calibration->kernels);
    if (!kernels)
        return FAIL(error, "--kernels %.*s: this processor cannot run them",
                    SLICE_ARGS(calibration->kernels));
    Host host;
    if (!host_describe(&host, calibration->threads, error))
        return false;
    bool is_narrowed = host.features.level == ISA_AVX512 && kernels->vector_bits == 256;
    WorkerSettings settings = {host_cache_bytes(&host),
                               .isa_limit = is_narrowed ? (Name){"AVX2"} : (Name){""}};
    Replayer *replayer = replayer_new(calibration->library, settings,
                                      calibration->library ? error : &calibration->no_library);
    settings.is_blas = true;
    Replayer *blas = calibration->blas && !error_is_set(error)
                         ? replayer_new(calibration->blas, settings, error)
                         : NULL;
    if (blas)
        calibrate_try_blas(blas, error);
    Team *team = error_is_set(error) ? NULL : team_new(host.cpus, host.threads, error);
    if (team) {
        *machine = (Machine){.origin = ORIGIN_MEASURED,
                             .revision = 2,
                             .name = host.name,
                             .kernels = label_printf("%s", kernels->name),
                             .roofline = {(double)host.threads, host.cores, host.threads_per_core,
                                          host.sockets, .vector_bits = kernels->vector_bits}};
        name_isa(machine, &host, is_narrowed, replayer);
        calibration->lost = measure(team, &host, &(Bench){.kernels = kernels}, &machine->roofline,
                                    calibration->progress);
        team_free(team);
        fill_from_table(machine, host.is_amd);
        calibration->drift = calibrate_rates(machine, replayer, blas,
                                             fmax(end, clock_now_ns() + LEAST_FOR_LIBRARIES_NS),
                                             calibration->progress);
    }
    replayer_free(replayer);
    replayer_free(blas);
    return team;
}
