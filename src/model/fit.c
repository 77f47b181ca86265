#include "model/fit.h"

#include "model/cost.h"
#include "model/models.h"
#include "model/presets.h"

enum { MOST_OPS = 2000, ROUNDS = 24 };

typedef struct {
    const Op *op;
    double ns;
    double fastest;
    double total;
} Observation;

typedef ARRAY(Observation) Observations;

Label fit_fingerprint(const Trace *trace) {
    Tally logged = trace_logged(trace);
    return label_printf("%016llx",
                        (unsigned long long)hash_combine(logged.calls, (uint64_t)logged.ns));
}

static int by_total(const void *a, const void *b) {
    return ORDER(((const Observation *)b)->total, ((const Observation *)a)->total);
}

// The costliest ops that have a formula, on the engine that did most of the work.
static Observations observe(const Trace *trace, bool *on_gpu) {
    double gpu_lead = 0;
    for (size_t id = 0; id < trace_op_count(trace); id++)
        gpu_lead += (trace_op(trace, id)->is.device == DEVICE_GPU ? 1 : -1) *
                    (double)trace_op_logged(trace, id).ns;
    *on_gpu = gpu_lead > 0;
    Observations seen = {0};
    FOR_EACH_OP (op, trace) {
        const Sketch *time = &trace->totals.items[op->id].time;
        double median = sketch_median(time);
        bool same_engine = (op->is.device == DEVICE_GPU) == *on_gpu && !op->is.crosses_devices;
        if (median > 0 && same_engine && !isnan(op_flops(op)) && roofline_bytes(op) > 0 &&
            !op->is.reference)
            ARRAY_PUSH(seen, (Observation){op, median, time->min > 0 ? (double)time->min : median,
                                           (double)time->total});
    }
    ARRAY_SORT(seen, by_total);
    seen.count = seen.count < MOST_OPS ? seen.count : MOST_OPS;
    return seen;
}

// No op of the log may beat its bound, nothing may be faster than its own ceiling, and no cache may
// be slower than the level behind it.
static void restore_ceilings(Roofline *cpu, const Roofline *floors) {
    cpu->peak[PRECISION_F32] = fmax(floors->peak[PRECISION_F32], cpu->gemm);
    for (int precision = PRECISION_BF16; precision < PRECISION_COUNT; precision++)
        cpu->peak[precision] = fmax(cpu->peak[precision], floors->peak[precision]);
    MemoryLevel farther = {0};
    for (int level = LEVEL_COUNT; level-- > 0;) {
        MemoryLevel *memory = &cpu->levels[level];
        memory->read = fmax(fmax(memory->read, floors->levels[level].read), farther.read);
        memory->copy =
            fmax(fmin(fmax(memory->copy, memory->read / 4), 2 * memory->read), farther.copy);
        farther = *memory;
    }
}

static Roofline observed_rates(const Roofline *cpu, const Observations *seen) {
    Roofline floors = {0};
    FOR_EACH (one, *seen) {
        double bytes = roofline_bytes(one->op);
        double *peak =
            &floors.peak[op_is_product(one->op) ? op_precision(one->op, (Isa){0}) : PRECISION_F32];

        *peak = fmax(*peak, op_flops(one->op) / one->fastest);
        for (int level = 0; level < LEVEL_COUNT && bytes > 0; level++) {
            floors.levels[level].read = fmax(floors.levels[level].read, bytes / one->fastest);
            bytes -= cpu->levels[level].bytes;
        }
    }
    return floors;
}

// Costly ops count for more, but not so much more that one decides everything.
static double misfit(const Roofline *cpu, const Observations *seen) {
    double sum = 0;
    FOR_EACH (one, *seen) {
        Conditions conditions = {.one_thread = one->op->is.one_thread};
        double predicted = roofline_estimate(cpu, one->op, conditions).predicted;
        sum += sqrt(one->total) * fabs(log(predicted / one->ns));
    }
    return sum;
}

// Moves one parameter at a time, by ever smaller factors, while that helps.
static void descend(Roofline *cpu, const Observations *seen) {
    const Roofline guess = *cpu;
    Roofline floors = observed_rates(cpu, seen);
    MemoryLevel *levels = cpu->levels;
    double *knobs[] = {&cpu->gemm,
                       &cpu->exp_rate,
                       &cpu->overhead_us,
                       &cpu->peak[PRECISION_BF16],
                       &cpu->peak[PRECISION_INT8],
                       &levels[LEVEL_L1].read,
                       &levels[LEVEL_L1].copy,
                       &levels[LEVEL_L2].read,
                       &levels[LEVEL_L2].copy,
                       &levels[LEVEL_L3].read,
                       &levels[LEVEL_L3].copy,
                       &levels[LEVEL_DRAM].read,
                       &levels[LEVEL_DRAM].copy};
    restore_ceilings(cpu, &floors);
    double best = misfit(cpu, seen);
    for (int round = 0; round < ROUNDS; round++) {
        double factor = 1 + 3 * pow(0.8, round);
        for (size_t move = 0; move < 2 * COUNT_OF(knobs); move++) {
            Roofline before = *cpu;
            *knobs[move / 2] *= move % 2 ? factor : 1 / factor;
            restore_ceilings(cpu, &floors);
            double tried = misfit(cpu, seen);
            // A parameter that the log hardly depends on stays at its guess.
            if (tried < 0.999 * best)
                best = tried;
            else
                *cpu = before;
        }
    }
    for (int precision = PRECISION_BF16; precision < PRECISION_COUNT; precision++) {
        if (floors.peak[precision] == 0)
            cpu->peak[precision] =
                cpu->peak[PRECISION_F32] * guess.peak[precision] / guess.peak[PRECISION_F32];
    }
}

bool fit_machine(Machine *machine, const Trace *trace, Error *error) {
    bool on_gpu = false;
    Observations seen = observe(trace, &on_gpu);
    if (!seen.count)
        return FAIL(
            error,
            "nothing to fit: the log has no timed call of an optimized kernel with a cost formula");
    *machine = preset_guess(on_gpu ? NULL : trace_header(trace, HEADER_ISA),
                            on_gpu ? NAN : trace_team_size(trace));
    const char *gpu = trace_header(trace, HEADER_GPU);
    machine->origin = ORIGIN_FITTED;
    machine->name = label_printf("%s", !on_gpu ? "the log's CPU" : gpu ? gpu : "the log's GPU");
    machine->fitted_log = fit_fingerprint(trace);
    if (on_gpu || !trace_header(trace, HEADER_ISA))
        machine->isa[0] = '\0';
    for (int level = 0; on_gpu && level < LEVEL_DRAM; level++)
        machine->roofline.levels[level].bytes = 0;
    descend(&machine->roofline, &seen);
    for (size_t i = 0; i < MACHINE_FIELD_COUNT; i++) {
        const MachineField *field = &MACHINE_FIELDS[i];
        if (machine_has(machine, field) && machine_get(machine, field) > 0)
            machine_set(machine, field, fmin(fmax(machine_get(machine, field), 1e-6), 1e15));
    }
    free(seen.items);
    return true;
}
