#include "analysis/replay.h"

#include <sys/param.h>

#include "analysis/op_rows.h"
#include "base/clock.h"
#include "base/stats.h"
#include "model/cost.h"
#include "profile/reorders.h"

// An op's variants take turns, so that a noisy moment spoils a part of each and all of none.
enum { ROUNDS = 5, ROUNDS_OF_A_LONG_OP = 2, MOST_OPS = 100, SLOWEST_CALL_S = 2 };
static const double TURN_NS = 4e6;

static const double LONG_OP_NS = 50e6;

static const double COVERED_SHARE = 0.99;

// Two timings of one thing differ by this much on a shared machine.
static const double NOISE = 0.1;
static const double SAME_PACE = 1.25;
static const double TIMER_NS = 3000;

static const double VAST = 20;

static const double LEAST_GAIN = 0.02;

// A trial is stopped when it takes this many times as long as the op did.
static const double PATIENCE = 30;

typedef struct {
    Replay *replay;
    Replayer *replayer;
    const Usage *usage;
} Replaying;

// One thing to time, whose median is added to `result`.
typedef struct {
    Request request;
    double *result;
    const char **failure;
    const ChangeTrial *trial; // that it is a part of, or NULL
    double times[ROUNDS];
} Timing;

typedef ARRAY(Timing) Timings;

static bool has_fixed_weights(const Replaying *replaying, const Op *op) {
    return op_is_product(op) && !op_may_convolve_in_blas(op) && !op->problem.batched &&
           !replaying->usage->trains && !replaying->replay->profile->signatures[op->id].is_tile;
}

static bool packs_fixed_weights(const Replaying *replaying, const Op *op) {
    return replaying->replay->profile->purposes[op->id] == REORDER_WEIGHTS &&
           !replaying->usage->trains;
}

// Of a pass's ops, only the first to read each weight can find it cold.
static bool may_read_cold(const Replaying *replaying, const Op *op) {
    return packs_fixed_weights(replaying, op) ||
           (has_fixed_weights(replaying, op) && !replaying->usage->ops[op->id].is_repacked);
}

// Once its weights are no longer packed just before it, the product is the first to read them.
static bool makes_cold(const Replaying *replaying, Change change, const Op *op) {
    return change == CHANGE_PACKED_WEIGHTS && replaying->replay->cold_weights &&
           has_fixed_weights(replaying, op) && replaying->usage->ops[op->id].is_repacked;
}

static ReplayResult make(const Replaying *replaying, const Request *request) {
    return replayer_run(replaying->replayer, request, LONGEST_REQUEST_S * NS_PER_S);
}

// A log does not always say which layouts the program left to the library. Of the ways to read it,
// the best gives the log's kernel, and the next best one that is as optimized.
static ReplayResult make_as_logged(const Replaying *replaying, const Op *op, Request *request) {
    Request ways[3] = {*request, *request, *request};
    for (TensorRole role = 0; role < TENSOR_COUNT; role++)
        ways[1].spec.tensors[role].library_chose &=
            !tensor_tag_rank(&ways[1].spec.tensors[role]) ||
            string_is(ways[1].spec.tensors[role].tag.text, "any");
    spec_free_blocked_layouts(&ways[2].spec);
    ReplayResult best = {0};
    int best_merit = -1;
    for (size_t way = 0; way < COUNT_OF(ways) && best_merit < 3; way++) {
        ReplayResult outcome = make(replaying, &ways[way]);
        int merit = !outcome.op                                    ? 0
                    : string_is(outcome.op->impl, op->impl)        ? 3
                    : outcome.op->is.reference != op->is.reference ? 1
                                                                   : 2;
        if (merit > best_merit) {
            best = outcome;
            best_merit = merit;
            *request = ways[way];
        }
        if (outcome.failure && string_starts(outcome.failure, "it was stopped"))
            break;
    }
    return best;
}

// Packing weights once, and channels last throughout, leave these reorders with nothing to do.
static bool makes_needless(const Replaying *replaying, Change change, const Op *op) {
    ReorderPurpose purpose = replaying->replay->profile->purposes[op->id];
    if (change == CHANGE_PACKED_WEIGHTS)
        return packs_fixed_weights(replaying, op) && replaying->replay->pattern;
    return change == CHANGE_CHANNELS_LAST && purpose == REORDER_LAYOUT && op->problem.rank >= 4 &&
           replaying->replay->has_convolutions &&
           op->tensors->src->type == op->tensors->dst->type &&
           (op->tensors->src->layout == LAYOUT_PLAIN || op->tensors->dst->layout == LAYOUT_PLAIN);
}

// A library that is left to choose may choose what there was.
static bool is_same_work(const Op *a, const Op *b) {
    return a->impl == b->impl && a->attrs == b->attrs && a->tensors->types == b->tensors->types &&
           a->tensors->layouts == b->tensors->layouts &&
           a->tensors->weights->strides == b->tensors->weights->strides;
}

static void plan_trial(const Replaying *replaying, ReplayedOp *row, Change change, Request request,
                       Timings *timings) {
    const Replay *replay = replaying->replay;
    bool fixed = has_fixed_weights(replaying, row->op);
    bool turns_cold = makes_cold(replaying, change, row->op);
    int threads = change == CHANGE_FEWER_THREADS  ? replay->fewer_threads
                  : change == CHANGE_MORE_THREADS ? replay->more_threads
                                                  : 0;
    ChangeTrial *trial = &row->trials[row->trial_count];
    *trial = (ChangeTrial){.change = change};
    if (makes_needless(replaying, change, row->op)) {
        row->trial_count++;
        return;
    }
    if (threads ? row->op->is.one_thread && replay->threads > 1
                : !change_apply(change, &request.spec, fixed) && !turns_cold)
        return;
    request.cold_weights |= turns_cold;
    request.threads = threads ? threads : request.threads;
    ReplayResult outcome = make(replaying, &request);
    if (!threads && !turns_cold && outcome.op && is_same_work(outcome.op, row->made))
        return;
    row->trial_count++;
    trial->op = outcome.op;
    trial->failure = outcome.op && outcome.op->is.reference && !row->made->is.reference
                         ? "this oneDNN has only a reference kernel for it on this CPU"
                         : outcome.failure;
    if (!outcome.op || trial->failure)
        return;
    ARRAY_PUSH(*timings, (Timing){request, &trial->ns, &trial->failure, trial, {0}});
    OpSpec before;
    OpSpec after;
    spec_read(&before, row->made);
    spec_read(&after, outcome.op);
    request.cold_weights = false;
    for (size_t i = 0;
         !change_is_for_all(change) && change_extra(&before, &after, fixed, i, &request.spec); i++)
        ARRAY_PUSH(*timings, (Timing){request, &trial->extra_ns, &trial->failure, trial, {0}});
}

// Sorting works on a copy, since the rounds are compared later.
static double median_of(Timing timing, size_t rounds) {
    return stats_median(timing.times, rounds);
}

static ReplayResult time_once(const Replaying *replaying, const Request *request, double limit) {
    double waits = replayer_waits(replaying->replayer);
    double start = clock_now_ns();
    ReplayResult outcome = replayer_run(replaying->replayer, request, limit);
    replaying->replay->own_time += request->threads * (clock_now_ns() - start);
    replaying->replay->own_waits += fmax(0, replayer_waits(replaying->replayer) - waits);
    return outcome;
}

static void take_turns(const Replaying *replaying, ReplayedOp *row, Timings *timings) {
    double limit = LONGEST_REQUEST_S * NS_PER_S;
    size_t rounds = ROUNDS;
    for (size_t round = 0; round < rounds && !row->skipped; round++) {
        for (Timing *timing = timings->items; timing != ARRAY_END(*timings) && !row->skipped;
             timing++) {
            if (*timing->failure)
                continue;
            timing->request.ns = TURN_NS;
            ReplayResult outcome = time_once(replaying, &timing->request, limit);
            timing->times[round] = outcome.ns;
            *timing->failure = outcome.failure;
            if (timing == timings->items && !round) {
                limit = fmin(limit, 2 * NS_PER_S + PATIENCE * outcome.ns);
                rounds = outcome.ns > LONG_OP_NS ? ROUNDS_OF_A_LONG_OP : ROUNDS;
            }
        }
    }
    FOR_EACH (timing, *timings)
        *timing->result += *timing->failure || row->skipped ? NAN : median_of(*timing, rounds);
}

static bool got_other_kernel(const ReplayedOp *row) {
    return row->op->source == SOURCE_ONEDNN && !string_is(row->made->impl, row->op->impl);
}

static bool was_faster_in_program(const ReplayedOp *row) {
    return row->alone > SAME_PACE * row->measured + TIMER_NS;
}

static bool was_held_up(const Replay *replay) {
    return replay->held_up > NOISE * replay->logged;
}

// Whether the program's times are those of its kernels, so that another kernel's can be set
// against them.
static bool trusts_program(const Replay *replay) {
    return replay_is_comparable(replay) && !was_held_up(replay);
}

static Pace pace_of(const Replay *replay, const ReplayedOp *row) {
    if (!string_is(row->made->impl, row->op->impl) || !replay_is_comparable(replay))
        return PACE_UNKNOWN;
    // Cold weights make nothing faster, so where they seem to, the warm turns were disturbed.
    double alone = fmin(row->alone, row->cold);
    bool is_cold = 2 * row->cold >= row->measured + alone && !was_held_up(replay);
    return was_faster_in_program(row)                      ? PACE_FASTER
           : row->measured <= SAME_PACE * alone + TIMER_NS ? PACE_KERNEL
           : is_cold                                       ? PACE_COLD
                                                           : PACE_SLOWER;
}

// -1 if the trial was faster than `base` in every round, 1 if it was slower in every one, else 0.
static int compare_rounds(const Timings *timings, const ChangeTrial *trial, const Timing *base) {
    bool was[3] = {false};
    for (size_t round = 0; round < ROUNDS && base->times[round] > 0; round++) {
        double sum = 0;
        FOR_EACH (timing, *timings)
            sum += timing->trial == trial ? timing->times[round] : 0;
        was[1 + ORDER(sum, base->times[round])] = true;
    }
    return was[2] - was[0];
}

// Two optimized kernels of oneDNN differ less than an op in a program does from the op alone.
static bool may_be_slower_kernel(const ReplayedOp *row) {
    const Traits *is = &row->op->is;
    return row->op->source != SOURCE_ONEDNN || is->reference || is->generic || is->plain_gemm ||
           (is->isa.level != ISA_UNKNOWN && is->isa.level < row->made->is.isa.level);
}

// What the kernel here would save, against the one in the log. Only the program's time shows that
// one, so this holds where nothing else has slowed the program, or the difference is vast.
static double gain_of_kernel(const Replay *replay, const ReplayedOp *row, double after) {
    bool is_vast = row->measured > VAST * after && row->op->is.reference;
    if (!is_vast && !trusts_program(replay))
        return NAN;
    double least = row->op->source == SOURCE_ONEDNN ? 2 : 1 / (1 - NOISE);
    return row->measured <= least * after ? 0
           : may_be_slower_kernel(row)    ? row->calls * (row->measured - after)
                                          : NAN;
}

static bool has_cold_trials(const Replay *replay, const ReplayedOp *row) {
    return replay->cold_weights && !isnan(row->cold);
}

static bool changes_kernel(Change change) {
    return change == CHANGE_LIBRARY || change == CHANGE_KERNEL;
}

static double time_before_trials(const Replay *replay, const ReplayedOp *row) {
    return has_cold_trials(replay, row) ? row->cold : row->alone;
}

// A change can win no more than the op takes in the program, nor time that is lost to something
// other than the kernel. For another machine, only the ratio carries over.
static double gain_in_turns(const Replaying *replaying, const ReplayedOp *row,
                            const ChangeTrial *trial, const Timings *timings) {
    const Replay *replay = replaying->replay;
    const Timing *base = &timings->items[has_cold_trials(replay, row)];
    double before = time_before_trials(replay, row);
    double after = trial->ns + trial->extra_ns;
    // Other load on one core slows only those runs that use it, so turns do not even it out. The
    // program's own time is then the one to beat.
    if (change_is_of_threads(trial->change) && replay_is_comparable(replay) &&
        was_faster_in_program(row) && after < before)
        before = fmax(after, row->measured);
    int sign = compare_rounds(timings, trial, base);
    bool cannot_opt_out =
        change_is_for_all(trial->change) || makes_cold(replaying, trial->change, row->op);
    bool counts = sign < 0 ? after < (1 - NOISE) * before
                           : sign > 0 && after > (1 + NOISE) * before && cannot_opt_out;
    double stake = replay_is_comparable(replay) ? fmin(before, row->measured) : row->measured;
    return !counts ? 0
                   : row->calls * (!got_other_kernel(row) || sign > 0 ? stake * (1 - after / before)
                                                                      : fmax(0, stake - after));
}

static double gain_of(const Replaying *replaying, const ReplayedOp *row, const ChangeTrial *trial,
                      const Timings *timings) {
    const Replay *replay = replaying->replay;
    double after = trial->ns + trial->extra_ns;
    if (trial->failure)
        return NAN;
    if (changes_kernel(trial->change))
        return gain_of_kernel(replay, row, after);
    if (got_other_kernel(row) && !replay_is_comparable(replay))
        return NAN;
    // What threads do to oneDNN says nothing of a BLAS, and they change both at once.
    if (change_is_of_threads(trial->change) &&
        (row->op->source != SOURCE_ONEDNN || replay->in_other_libraries > NOISE * replay->logged))
        return NAN;
    if (!trial->op)
        return row->calls * row->measured;
    // The move to oneDNN counts with cold weights, even where the trials had them warm.
    if (row->op->source != SOURCE_ONEDNN && trusts_program(replay))
        return gain_of_kernel(replay, row,
                              after + row->trials[0].ns - time_before_trials(replay, row));
    return gain_in_turns(replaying, row, trial, timings);
}

static bool is_covered(OpKind kind) {
    static const OpKind others[] = {KIND_UNKNOWN,   KIND_BRGEMM,   KIND_SDPA,     KIND_GATED_MLP,
                                    KIND_RNN,       KIND_CONCAT,   KIND_SUM,      KIND_SHUFFLE,
                                    KIND_TRANSFORM, KIND_ZERO_PAD, KIND_PARTITION};
    bool covered = true;
    for (size_t i = 0; i < COUNT_OF(others); i++)
        covered &= kind != others[i];
    return covered;
}

const char *replay_obstacle(const Op *op) {
    return op_uses_gpu(op)            ? "it ran on a GPU"
           : !is_covered(op->op_kind) ? "replay does not cover this kind of op"
           : !op->problem.known       ? "its sizes are missing or impossible"
           : strchr(op->shape, '+')   ? "its groups have different sizes"
                                      : NULL;
}

static void replay_op(const Replaying *replaying, ReplayedOp *row) {
    const Replay *replay = replaying->replay;
    Request request = {.threads = row->op->is.one_thread ? 1 : replay->threads};
    spec_read(&request.spec, row->op);
    ReplayResult outcome = make_as_logged(replaying, row->op, &request);
    row->made = outcome.op;
    row->skipped = outcome.failure;
    if (!row->made)
        return;
    bool is_timed_cold = may_read_cold(replaying, row->op);
    AUTO_FREE Timings timings = {0};
    row->alone = 0;
    ARRAY_PUSH(timings, (Timing){request, &row->alone, &row->skipped, NULL, {0}});
    request.cold_weights = is_timed_cold;
    row->cold = is_timed_cold ? 0 : NAN;
    if (is_timed_cold)
        ARRAY_PUSH(timings, (Timing){request, &row->cold, &row->skipped, NULL, {0}});
    request.cold_weights &= replay->cold_weights;
    bool is_foreign = row->op->source != SOURCE_ONEDNN;
    // No program can change a tile apart from the attention kernel that calls it.
    bool can_change = !is_foreign || !replay->profile->signatures[row->op->id].is_tile;
    row->trial_count = can_change && (is_foreign || got_other_kernel(row));
    bool has_other_kernel = row->trial_count;
    for (Change change = CHANGE_FREE_LAYOUTS; can_change && change < CHANGE_COUNT; change++)
        plan_trial(replaying, row, change, request, &timings);
    take_turns(replaying, row, &timings);
    if (row->skipped) {
        *row = (ReplayedOp){row->op, row->calls, row->measured, .skipped = row->skipped, NAN, NAN};
        return;
    }
    // The log cannot tell whether the program found its weights in a cache.
    if (has_other_kernel)
        row->trials[0] = (ChangeTrial){is_foreign ? CHANGE_LIBRARY : CHANGE_KERNEL, row->made,
                                       .ns = fmax(row->cold, row->alone)};
    row->pace = pace_of(replay, row);
    make(replaying, &request); // for its refusals
    for (ChangeTrial *trial = row->trials; trial < row->trials + row->trial_count; trial++) {
        trial->ns = trial->failure ? NAN : trial->ns;
        trial->gain = gain_of(replaying, row, trial, &timings);
        if (trial->op && trial->op->impl != row->made->impl &&
            trial->ns < (1 - NOISE) * row->alone && !change_is_inexact(trial->change))
            trial->reason = replayer_reason(replaying->replayer, trial->op->impl);
    }
}

static int by_time(const void *left, const void *right) {
    const ReplayedOp *a = left;
    const ReplayedOp *b = right;
    int order = ORDER(b->calls * b->measured, a->calls * a->measured);
    return order ? order : ORDER(a->op->id, b->op->id);
}

static void choose_ops(Replaying *replaying, const ReplayOptions *options) {
    const Usage *usage = replaying->usage;
    Replay *replay = replaying->replay;
    AUTO(op_rows_free) OpRows rows = op_rows_new(replay->profile, &(OpsQuery){.scope = SCOPE_ALL});
    replay->pattern = rows.passes > 0 ? rows.pattern : NULL;
    double weight_bytes = 0;
    FOR_EACH (row, rows.rows) {
        const Op *op = row->bin->op;
        const Sketch *steady = &usage->ops[op->id].steady;
        if (!row->time.calls ||
            (replay->pattern && !(row->calls_per_pass > 0) && options->top != SIZE_MAX))
            continue;
        ReplayedOp chosen = {
            op,
            replay->pattern ? or_zero(row->calls_per_pass)
                            : (double)(usage->steady.calls ? steady->count : row->time.calls),
            steady->count ? sketch_median(steady) : row->median, .alone = NAN, NAN};
        ARRAY_PUSH(replay->ops, chosen);
        replay->logged += chosen.calls * chosen.measured;
        replay->in_other_libraries +=
            op->source != SOURCE_ONEDNN ? chosen.calls * chosen.measured : 0;
        replay->has_convolutions |= op->op_class == CLASS_CONVOLUTION;
        if (has_fixed_weights(replaying, op))
            weight_bytes += (replay->pattern ? chosen.calls : 0) * op->problem.weights *
                            op->tensors->weights->bits / 8;
    }
    replay->cold_weights = weight_bytes > options->cache_bytes;
    ARRAY_SORT(replay->ops, by_time);
    size_t count = 0;
    for (double sum = 0; count < MIN(replay->ops.count, MOST_OPS) &&
                         (!count || sum < COVERED_SHARE * replay->logged);
         count++)
        sum += replay->ops.items[count].calls * replay->ops.items[count].measured;
    replay->ops.count = options->top ? MIN(options->top, replay->ops.count) : count;
}

// A program that ran only in a BLAS has no header of oneDNN. MKL's banner or `run` then tells how
// wide its vectors were.
static const char *find_other_isa(const Profile *profile, Isa ours) {
    const Trace *trace = profile->trace;
    const char *header = trace_header(trace, HEADER_ISA);
    Isa theirs = isa_from_header(header);
    if (theirs.level != ISA_UNKNOWN)
        return theirs.level != ours.level || theirs.amx != ours.amx || theirs.vnni != ours.vnni ||
                       theirs.bf16 != ours.bf16
                   ? header
                   : NULL;
    const Recording *recording = trace_recording(trace);
    double bits = recording && recording->settings.vector_bits > 0
                      ? recording->settings.vector_bits
                      : isa_from_header(trace_header(trace, HEADER_MKL_ISA)).vector_bits;
    return bits > 0 && (bits != ours.vector_bits || !isa_is_x86(ours.level))
               ? profile_text(profile, "x86, with vectors of %.0f bits", bits)
               : NULL;
}

static void compare_with_log(Replay *replay, const Trace *trace, const ReplayOptions *options) {
    const LibraryFacts *library = &replay->library;
    const char *version = trace_header(trace, HEADER_VERSION);
    double logged = trace_team_size(trace);
    replay->threads = !library->sets_threads ? (int)library->threads
                      : isnan(logged)        ? options->cores
                                             : (int)fmax(1, fmin(logged, options->cpus));
    replay->fewer_threads = library->sets_threads ? replay->threads / 2 : 0;
    replay->more_threads =
        library->sets_threads && options->cores > replay->threads ? options->cores : 0;
    replay->has_other_threads = !isnan(logged) && logged != replay->threads;
    if (replay->has_other_threads)
        replay->fewer_threads = replay->more_threads = 0;
    replay->has_other_version = version && !string_is(version, library->version.text);
    replay->other_isa = find_other_isa(replay->profile, isa_from_header(library->isa));
}

static void measure_holdups(Replay *replay) {
    const Profile *profile = replay->profile;
    Filter filter =
        replay->pattern ? pattern_filter(replay->pattern) : (Filter){.scope = SCOPE_STEADY};
    double passes = replay->pattern ? profile_passes_of(profile, replay->pattern) : 1;
    FOR_EACH_POINTER (bin, profile->bins) {
        if (bin->type != SLICE_SAMPLE_IN_CALL || !function_holds_up(bin->function) ||
            !filter_keeps_part(filter, bin->part))
            continue;
        replay->held_up += bin_sampled(bin) / passes;
        replay->faults += bin->function->mode == MODE_FAULT ? bin_sampled(bin) / passes : 0;
    }
}

// NAN if it is unknown, or the change was not tried.
static double gain_from(const ReplayedOp *row, Change change) {
    for (size_t i = 0; i < row->trial_count; i++) {
        if (row->trials[i].change == change)
            return row->trials[i].gain;
    }
    return NAN;
}

static bool has_tried_packed(const Replay *replay, const Op *packing) {
    FOR_EACH (row, replay->ops) {
        bool reads_it = op_is_product(row->op) &&
                        row->op->problem.weights == packing->problem.src &&
                        row->op->tensors->weights->tag == packing->tensors->dst->tag;
        if (reads_it && !isnan(gain_from(row, CHANGE_PACKED_WEIGHTS)))
            return true;
    }
    return false;
}

// Packing once leaves the cold read to the product. Where no trial of that has counted it, it comes
// off the gain of the reorder.
static void charge_cold_read(const Replay *replay, ReplayedOp *row) {
    for (ChangeTrial *trial = row->trials; trial < row->trials + row->trial_count; trial++) {
        if (trial->change == CHANGE_PACKED_WEIGHTS && !trial->op && trial->gain > 0 &&
            has_cold_trials(replay, row) && !has_tried_packed(replay, row->op))
            trial->gain *= fmin(1, row->alone / row->cold);
    }
}

static void add_to_totals(Replay *replay, const ReplayedOp *row) {
    if (row->skipped)
        return;
    replay->replayed += row->calls * row->measured;
    replay->other_kernels += got_other_kernel(row);
    if (row->pace == PACE_SLOWER)
        replay->surroundings += row->calls * (row->measured - fmax(row->alone, or_zero(row->cold)));
    for (const ChangeTrial *trial = row->trials; trial < row->trials + row->trial_count; trial++) {
        ChangeTotal *total = &replay->changes[trial->change];
        total->gain += or_zero(trial->gain);
        total->ran += isnan(trial->gain) ? 0 : 1;
        total->helped += trial->gain > 0;
    }
}

Replay replay_new(const Profile *profile, const Usage *usage, Replayer *replayer,
                  const ReplayOptions *options) {
    Replay replay = {.profile = profile, *replayer_facts(replayer)};
    Replaying replaying = {&replay, replayer, usage};
    replay.convolves_sequences = usage->convolves_sequences;
    compare_with_log(&replay, profile->trace, options);
    choose_ops(&replaying, options);
    measure_holdups(&replay);
    double end = clock_now_ns() + options->limit_ns;
    FOR_EACH (row, replay.ops) {
        row->skipped =
            clock_now_ns() > end ? "the time of --time-limit was used up"
            : !options->progress((size_t)(row - replay.ops.items), replay.ops.count, row->op)
                ? "the replay was interrupted"
            : row->measured > SLOWEST_CALL_S * NS_PER_S ? "a call took more than 2 s in the program"
                                                        : replay_obstacle(row->op);
        if (!row->skipped)
            replay_op(&replaying, row);
    }
    FOR_EACH (row, replay.ops) {
        charge_cold_read(&replay, row);
        add_to_totals(&replay, row);
    }
    return replay;
}

void replay_free(Replay *replay) {
    free(replay->ops.items);
}

size_t replay_ops_run(const Replay *replay) {
    size_t count = 0;
    FOR_EACH (row, replay->ops)
        count += !row->skipped;
    return count;
}

// A change must gain notably more than `best` to take its place. The simpler ones come first.
static Change best_change(const Replay *replay, Change best, bool is_inexact) {
    for (Change change = 0; change < CHANGE_COUNT; change++) {
        double to_beat = best == CHANGE_COUNT ? 0 : replay->changes[best].gain;
        if (change_is_inexact(change) == is_inexact &&
            replay->changes[change].gain > to_beat + LEAST_GAIN * replay->replayed)
            best = change;
    }
    return best;
}

static bool gains_in_other_library(const Replay *replay, Change change) {
    FOR_EACH (row, replay->ops) {
        if (row->op->source != SOURCE_ONEDNN && gain_from(row, change) > 0)
            return true;
    }
    return false;
}

BestChanges replay_best_changes(const Replay *replay) {
    BestChanges best = {.exact = best_change(replay, CHANGE_COUNT, false)};
    best.any = best_change(replay, best.exact, true);
    best.stands_in = best.any != CHANGE_LIBRARY && gains_in_other_library(replay, best.any);
    best.includes_move = best.stands_in && trusts_program(replay);
    best.rests_on_log = best.includes_move || changes_kernel(best.any) ||
                        changes_kernel(best.exact) ||
                        (gains_in_other_library(replay, best.exact) && trusts_program(replay));
    return best;
}

UnprovenGain replay_best_unproven(const Replay *replay) {
    UnprovenGain best = {0};
    FOR_EACH (row, replay->ops) {
        for (const ChangeTrial *trial = row->trials; trial < row->trials + row->trial_count;
             trial++) {
            double speedup = time_before_trials(replay, row) / (trial->ns + trial->extra_ns);
            if (isnan(trial->gain) && trial->op && !change_is_inexact(trial->change) &&
                speedup > best.speedup)
                best = (UnprovenGain){row, trial->change, speedup};
        }
    }
    return best;
}

const ChangeTrial *replayed_best_trial(const Replay *replay, const ReplayedOp *row) {
    const ChangeTrial *best = NULL;
    for (const ChangeTrial *trial = row->trials; trial < row->trials + row->trial_count; trial++)
        best = trial->gain > (best ? best->gain : 0) && replay->changes[trial->change].gain > 0
                   ? trial
                   : best;
    return best;
}
