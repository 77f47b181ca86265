#include "analysis/losses.h"

#include "base/stats.h"
#include "model/cost.h"
#include "model/models.h"
#include "model/presets.h"

// With fewer calls, the fastest may still be a first one, so it must be this much worse again.
enum { ENOUGH_CALLS = 3, DOUBT_OF_FEW_CALLS = 2 };

// What a call may cost whatever its size: waking threads, or launching on a GPU.
static const double ANY_CALL_NS = 30e3;

// A small integrated one, per ns.
static const double GPU_FLOPS = 400;
static const double GPU_BYTES = 50;

// Threads seldom gain in proportion, and a log does not say how many had a core of their own.
static Machine modest_machine(const Trace *trace) {
    double threads = trace_team_size(trace);
    return preset_guess(trace_header(trace, HEADER_ISA), isnan(threads) ? 1 : floor(sqrt(threads)));
}

static double nominal_time(const Machine *machine, const Op *op) {
    if (op->is.device == DEVICE_GPU)
        return op->is.crosses_devices ? NAN
                                      : op_flops(op) / GPU_FLOPS + roofline_bytes(op) / GPU_BYTES;
    double cached = estimate_op(machine, op, (Conditions){1, op->is.one_thread}).predicted;
    double share =
        op->is.one_thread ? roofline_cores(&machine->roofline, machine->roofline.threads) : 1;
    return isnan(cached) ? NAN
                         : fmax(cached, share * roofline_bytes(op) / machine_bandwidth(machine));
}

static void judge(OpLoss *loss, Yardstick against, double expected, double times, bool is_certain) {
    times *= is_certain && loss->calls >= ENOUGH_CALLS ? 1 : DOUBT_OF_FEW_CALLS;
    if (!loss->against && loss->usual >= times * expected + ANY_CALL_NS) {
        loss->against = against;
        loss->expected = expected;
    }
}

// A narrower type may well be faster, so the fastest op of each width is kept.
typedef enum { UP_TO_8_BITS, OF_16_BITS, OF_32_BITS, OF_64_BITS, WIDTHS } Width;

static Width width_of(const Op *op) {
    unsigned bits =
        op->tensors->weights->bits && op->tensors->weights->bits < op->tensors->src->bits
            ? op->tensors->weights->bits
            : op->tensors->src->bits;
    if (!bits || bits == 32)
        return OF_32_BITS;
    return bits > 32 ? OF_64_BITS : bits == 16 ? OF_16_BITS : UP_TO_8_BITS;
}

static void compare_twins(OpLoss *losses, const Trace *trace) {
    AUTO(interner_free) Interner problems = {0};
    AUTO_FREE ARRAY(struct { const Op *fastest[WIDTHS]; }) groups = {0};
    for (int all_seen = 0; all_seen < 2; all_seen++) {
        FOR_EACH_OP (op, trace) {
            OpLoss *loss = &losses[op->id];
            if (!loss->calls || op->is.helper || !op->problem.known)
                continue;
            uint64_t key[] = {op_is_product(op) ? op->op_class : (uintptr_t)op->kind,
                              op_is_product(op) ? 0 : (uintptr_t)op->alg,
                              op->direction,
                              op->problem.identity,
                              op->is.device,
                              op->is.one_thread,
                              op->is.given_statistics,
                              op->is.causal};
            uint32_t id = interner_add(&problems, KEY_OF(key));
            ARRAY_EXTEND(groups, id + 1);
            const Op **fastest = groups.items[id].fastest;
            for (size_t width = 0; !all_seen && width <= width_of(op); width++)
                fastest[width] = !fastest[width] || loss->usual < losses[fastest[width]->id].usual
                                     ? op
                                     : fastest[width];
            const Op *twin = fastest[width_of(op)];
            if (all_seen && twin != op) {
                loss->twin = twin;
                judge(loss, AGAINST_TWIN, losses[twin->id].usual, TIMES_TWIN,
                      losses[twin->id].calls >= ENOUGH_CALLS);
            }
        }
    }
}

// The peers' pace is their time over their nominal time, as a geometric mean by their work.
static void compare_peers(OpLoss *losses, const Trace *trace) {
    struct {
        double work, logs;
    } sums[CLASS_COUNT][2] = {{{0}}};
    for (int all_seen = 0; all_seen < 2; all_seen++) {
        FOR_EACH_OP (op, trace) {
            OpLoss *loss = &losses[op->id];
            if (!loss->calls || !(loss->nominal > 0) || op->is.helper)
                continue;
            __typeof__(**sums) *sum = &sums[op->op_class][op->is.device == DEVICE_GPU];
            double work = loss->nominal * (double)loss->calls;
            double logs = work * log((loss->usual + 1) / loss->nominal);
            if (!all_seen) {
                sum->work += work;
                sum->logs += logs;
            } else if (sum->work - work > work / 100) {
                judge(loss, AGAINST_PEERS,
                      loss->nominal *
                          fmax(exp((sum->logs - logs) / (sum->work - work)), 1.0 / TIMES_PEERS),
                      TIMES_PEERS, true);
            }
        }
    }
}

Losses losses_new(const Profile *profile, const Usage *usage) {
    const Trace *trace = profile->trace;
    Machine machine = modest_machine(trace);
    OpLoss *losses = alloc_zeroed(trace_op_count(trace), sizeof *losses);
    FOR_EACH_OP (op, trace) {
        const Sketch *steady = &usage->ops[op->id].steady;
        const Sketch *time =
            steady->count >= ENOUGH_CALLS ? steady : &trace->totals.items[op->id].time;
        uint64_t calls = trace_op_logged(trace, op->id).calls;
        uint64_t setup = usage_setup(usage, op).calls;
        // A GPU call that is not waited for has only the time of its launch.
        if (calls > setup && time->count && time->max > 0)
            losses[op->id] =
                (OpLoss){calls - setup,
                         time->count >= ENOUGH_CALLS ? sketch_median(time) : (double)time->min,
                         nominal_time(&machine, op), .twin = NULL};
    }
    compare_twins(losses, trace);
    compare_peers(losses, trace);
    double all = 0;
    double judged = 0;
    for (OpLoss *loss = losses; loss < losses + trace_op_count(trace); loss++) {
        judge(loss, AGAINST_HARDWARE, loss->calls ? loss->nominal : NAN, TIMES_HARDWARE, true);
        all += loss->usual * (double)loss->calls;
        judged += loss->twin || !isnan(loss->nominal) ? loss->usual * (double)loss->calls : 0;
    }
    return (Losses){losses, ratio(judged, all)};
}

void losses_free(Losses *losses) {
    free(losses->ops);
}
