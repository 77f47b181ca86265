#include "infer/depth.h"

#include "infer/anatomy.h"
#include "infer/signatures.h"

// So many stretches rarely have a common divisor by chance.
enum { DEEPEST_MODEL = 256, STRETCHES_NEEDED = 3 };

typedef struct {
    uint32_t weights;
    double rows;
    double keys; // of its first attention, if that has one query
    bool one_token;
} Fingerprint;

// Of an attention with one query, or else 0.
static double keys_of(const Step *step) {
    if (!step->op || !step->op->problem.known || op_is_weight_gradient(step->op) ||
        !anatomy_attends(step) || step->op->problem.m != 1)
        return 0;
    return step->type == STEP_ATTENTION     ? step->keys
           : step->op->op_kind == KIND_SDPA ? step->op->problem.k
                                            : step->op->problem.n;
}

// Gates and cross-attention can come before the attention that shows a decoder's steps. Returns
// its place in the unit, or 0.
static size_t find_growing_keys(StepView two_units) {
    size_t period = two_units.count / 2;
    for (size_t at = 0; at < period && rule_applies(RULE_GROWING_KEYS); at++) {
        if (keys_of(&two_units.items[at]) > 0 &&
            keys_of(&two_units.items[at + period]) == keys_of(&two_units.items[at]) + 1)
            return at;
    }
    return 0;
}

static Fingerprint fingerprint_of(StepView steps, size_t keys_from) {
    Fingerprint fingerprint = {0};
    FOR_EACH (step, steps) {
        if (!step->op || !step->op->problem.known || op_is_weight_gradient(step->op))
            continue;
        const Problem *problem = &step->op->problem;
        if (step_linear(step) && step->weights)
            fingerprint.weights += signature_of(step->weights, 0);
        if (fingerprint.keys == 0 && step >= steps.items + keys_from)
            fingerprint.keys = keys_of(step);
        // Experts get other rows in every layer, so only the first op is asked.
        if (fingerprint.rows == 0 && step->type != STEP_EXPERTS && !step->applied &&
            problem->rank <= 4)
            fingerprint.rows = problem->m;
        fingerprint.one_token |=
            fingerprint.keys > 0 || (problem->sequence == 1 && step->type == STEP_OP);
    }
    return fingerprint;
}

static bool is_cut_before(const Unit *unit, const Repeat *repeat) {
    return unit->cut_start && repeat->start < repeat->period;
}

size_t unit_start(const Unit *unit, const Repeat *repeat) {
    return anatomy_layer_start(unit->view, repeat, is_cut_before(unit, repeat));
}

static size_t common_divisor(size_t a, size_t b) {
    return b ? common_divisor(b, a % b) : a;
}

// What the repeats show, summed over them.
typedef struct {
    size_t weight_period;
    size_t weight_start;
    bool weights_irregular;
    size_t weights_distinct; // the most units in a row that have their own

    size_t divisor; // of the stretches of equal lengths
    size_t longest;
    size_t changes;
    size_t first_change;
    bool decodes;
    bool keys_grow;
} Evidence;

typedef ARRAY(Fingerprint) Fingerprints;

static void note_weights(Evidence *evidence, const Fingerprints *units, size_t start) {
    const Fingerprint *all = units->items;
    size_t period = 1;
    while (period < units->count && all[period].weights != all[0].weights)
        period++;
    bool regular = all[0].weights && period > 1 && period <= DEEPEST_MODEL;
    for (size_t i = 1; regular && i < units->count; i++) {
        for (size_t j = 0; i < period && j < i; j++)
            regular &= all[i].weights != all[j].weights;
        regular &= i < period || all[i].weights == all[i - period].weights;
    }
    evidence->weights_irregular |= !regular;
    if (period == units->count) {
        evidence->weights_distinct = MAX(period, evidence->weights_distinct);
    } else if (!evidence->weight_period) {
        evidence->weight_period = period;
        evidence->weight_start = start;
    } else {
        evidence->weights_irregular |= period != evidence->weight_period;
    }
}

// Lengths change only between passes. A decoder's keys grow by one, in the layers that see them
// all.
static void note_lengths(Evidence *evidence, const Fingerprints *units, size_t start, size_t period,
                         bool cut) {
    size_t boundary = cut ? SIZE_MAX : 0;
    double most_keys = units->items[0].keys;
    for (size_t i = 1; i < units->count; i++) {
        const Fingerprint *now = &units->items[i];
        bool grows = most_keys > 0 ? now->keys == most_keys + 1 : now->keys > 0;
        bool changes = grows || now->rows != now[-1].rows;
        most_keys = changes ? now->keys : fmax(most_keys, now->keys);
        if (!changes)
            continue;
        evidence->keys_grow |= grows;
        evidence->decodes |= now->one_token && !now[-1].one_token;
        if (!evidence->changes++)
            evidence->first_change = start + i * period;
        if (boundary != SIZE_MAX) {
            evidence->divisor = common_divisor(evidence->divisor, i - boundary);
            evidence->longest = MAX(i - boundary, evidence->longest);
        }
        boundary = i;
    }
}

static Evidence gather(const Unit *unit) {
    Evidence evidence = {0};
    AUTO_FREE Fingerprints units = {0};
    for (const Repeat *repeat = unit->repeats; repeat < unit->repeats + unit->count; repeat++) {
        size_t start = unit_start(unit, repeat);
        size_t keys_from = start + 2 * repeat->period <= repeat->end
                               ? find_growing_keys(view_part(unit->view, start, 2 * repeat->period))
                               : 0;
        units.count = 0;
        for (size_t at = start; at + repeat->period <= repeat->end; at += repeat->period)
            ARRAY_PUSH(units, fingerprint_of(view_part(unit->view, at, repeat->period), keys_from));
        if (units.count < 2)
            continue;
        note_weights(&evidence, &units, start);
        note_lengths(&evidence, &units, start, repeat->period, is_cut_before(unit, repeat));
    }
    return evidence;
}

// No two decode steps have the same keys. Where nothing else changes, each length may have been run
// many times, so it takes several changes or a prefill.
static bool lengths_tell(const Evidence *evidence) {
    if (evidence->keys_grow)
        return evidence->divisor == evidence->longest &&
               (evidence->changes > 1 || evidence->decodes);
    return evidence->divisor > 1 && (evidence->decodes || evidence->changes >= STRETCHES_NEEDED);
}

// The earliest place that is a whole number of passes before `boundary`, within its repeat.
static size_t earliest_start(const Unit *unit, size_t boundary, size_t units) {
    const Repeat *repeat = unit->repeats;
    while (repeat->end <= boundary)
        repeat++;
    return repeat->start + (boundary - repeat->start) % (units * repeat->period);
}

Depth depth_from_evidence(const Unit *unit) {
    size_t period = unit->repeats->period;
    // A convolution's sizes change within a pass, and as a BLAS product it reads no fixed address.
    if (anatomy_traits(view_part(unit->view, unit->repeats->start, period)).convolution)
        return (Depth){.basis = BASIS_LAYERS_ONLY};
    Evidence evidence = gather(unit);
    size_t units = evidence.weight_period;
    size_t boundary = evidence.changes ? evidence.first_change : evidence.weight_start;
    if (units && !evidence.weights_irregular && evidence.weights_distinct <= units)
        return (Depth){BASIS_ADDRESSES, units, earliest_start(unit, boundary, units),
                       is_cut_before(unit, unit->repeats) && !evidence.changes};
    if (!units && !evidence.weights_irregular && evidence.weights_distinct)
        return (Depth){BASIS_SINGLE, evidence.weights_distinct, unit_start(unit, unit->repeats),
                       false};
    units = evidence.divisor;
    if (units && units <= DEEPEST_MODEL && lengths_tell(&evidence))
        return (Depth){BASIS_LENGTHS, units, earliest_start(unit, evidence.first_change, units),
                       false};
    return (Depth){.basis = BASIS_LAYERS_ONLY};
}

// Where its own repeats follow each other closely, what stands between them is its own head.
Depth depth_from_neighbours(const Unit *unit) {
    Depth depth = {.basis = BASIS_LAYERS_ONLY};
    size_t stretches = 0;
    for (const Repeat *repeat = unit->repeats; repeat < unit->repeats + unit->count; repeat++) {
        bool last = repeat->end + repeat->period >= unit->view.count;
        if (is_cut_before(unit, repeat) || last ||
            unit->view.items[repeat->end].type == STEP_BARRIER)
            continue;
        if (repeat > unit->repeats && repeat->start < repeat[-1].end + 2 * repeat->period - 2)
            return (Depth){.basis = BASIS_LAYERS_ONLY};
        depth.start = unit_start(unit, repeat);
        depth.units = common_divisor(depth.units, (repeat->end - depth.start) / repeat->period);
        stretches++;
    }
    if (rule_applies(RULE_NEIGHBOURS) && stretches >= STRETCHES_NEEDED && depth.units > 1 &&
        depth.units <= DEEPEST_MODEL)
        depth.basis = BASIS_REPETITION;
    return depth;
}
