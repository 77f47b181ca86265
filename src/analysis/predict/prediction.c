#include "analysis/predict/prediction.h"

#include "base/stats.h"
#include "model/cost.h"
#include "model/models.h"
#include "profile/reorders.h"

// A model's weights are all read between two uses of any one. Returns their bytes, or 0 if unknown.
static double weights_of_pass(const Profile *profile, const Machine *machine, Variation variation) {
    const Pattern *pattern = profile->main->main;
    if (pattern->outline->basis == BASIS_NONE || machine->type != MACHINE_ROOFLINE ||
        machine->origin == ORIGIN_FITTED)
        return 0;
    const Outline *outline = pattern->outline;
    double bytes = 0;
    double ops = 0;
    for (size_t index = 0; index < outline->slots.count; index++) {
        const Slot *slot = &outline->slots.items[index];
        const Op *op = pattern->slots[index].op;
        if (!op || slot->type == STEP_ATTENTION || !op_is_product(op) || op->problem.batched)
            continue;
        double uses =
            pattern->slots[index].calls *
            (slot->stack == NO_STACK ? 1 : (double)outline->stacks.items[slot->stack].layers);
        Variant variant;
        variant_make(&variant, op, USE_ROWS, variation);
        bytes += uses * op->problem.weights * variant.tensors->weights->bits / 8;
        variant_free(&variant);
        ops += uses;
    }
    // Where the cycle is one layer, the model has at least a few.
    double layers = outline->basis == BASIS_LAYERS_ONLY && ops > 1 ? 4 : 1;
    return ops > 1 ? bytes * layers : 0;
}

// Per one of so many passes or layers.
static PredictedSum sum_calls(BinSet bins, const OpPrediction *by_id, double periods) {
    PredictedSum sum = {0};
    FOR_EACH (bin, bins) {
        if (!(*bin)->op)
            continue;
        const OpPrediction *row = &by_id[(*bin)->op->id];
        double calls = (double)(*bin)->cost.calls;
        if (isnan(row->estimate.predicted)) {
            sum.unmodelled += calls * row->measured;
            continue;
        }
        sum.measured += calls * row->measured;
        sum.bound += calls * row->estimate.bound;
        sum.predicted += calls * row->estimate.predicted;
        sum.gain += calls * fmax(0, row->measured - row->estimate.predicted);
        sum.by_limit[row->estimate.limit] += calls * row->estimate.predicted;
    }
    sum.measured = ratio(sum.measured, periods);
    sum.bound = ratio(sum.bound, periods);
    sum.predicted = ratio(sum.predicted, periods);
    sum.gain = ratio(sum.gain, periods);
    sum.unmodelled = ratio(sum.unmodelled, periods);
    return sum;
}

// A pass of the main pattern, or else all steady calls; and the mean layer of each of its stacks.
static void add_sums(Prediction *prediction, const Profile *profile, const OpPrediction *by_id) {
    const Structure *structure = profile->main;
    const Pattern *main = structure->main;
    const Outline *outline = main->outline;
    double passes = (double)main->pass_wall.count;
    AutoGroups stacks = group_by(structure->bins.all, pattern_filter(main), BY(KEY_STACK));
    prediction->stack_count = outline->stacks.count;
    prediction->layers = alloc_zeroed(outline->stacks.count, sizeof *prediction->layers);
    for (size_t s = 0; s < outline->stacks.count; s++) {
        BinSet bins = {0};
        FOR_EACH (stack, stacks)
            bins = bin_stack(group_first(stack)) == (int32_t)s ? stack->bins : bins;
        PredictedSum *layer = &prediction->layers[s];
        *layer = sum_calls(bins, by_id, passes * (double)outline->stacks.items[s].layers);
        layer->unlogged = structure_wall(structure, sketch_median(&main->stacks[s].gap));
        layer->wall = structure_wall(structure, sketch_median(&main->stacks[s].wall));
    }
    AutoGroups steady = group_by(profile->bins, (Filter){.scope = SCOPE_STEADY}, &(KeyList){0});
    prediction->pattern = structure_counted_main(structure);
    const Group *whole = prediction->pattern ? &stacks.all : &steady.all;
    passes = prediction->pattern ? passes : 1;
    prediction->pass = sum_calls(whole->bins, by_id, passes);
    prediction->pass.unlogged = structure_wall(structure, (double)whole->cost.gap / passes);
    prediction->pass.wall = main->figures.median;
}

static int by_gain(const void *left, const void *right) {
    const OpPrediction *a = left;
    const OpPrediction *b = right;
    if (a->steady != b->steady)
        return ORDER(b->steady, a->steady);
    int order = ORDER(or_zero(b->gain), or_zero(a->gain));
    order = order ? order : ORDER(b->measured * (double)b->calls, a->measured * (double)a->calls);
    return order ? order : ORDER(a->op->id, b->op->id);
}

static void estimate_row(OpPrediction *row, const Profile *profile, const Usage *usage,
                         const Machine *machine, Variation variation, double all_weights) {
    const Op *op = row->op;
    bool packs = profile->purposes[op->id] == REORDER_WEIGHTS || (op->is.helper && op->is.blas);
    Use use = profile->signatures[op->id].is_tile ? USE_PER_HEAD : packs ? USE_WEIGHTS : USE_ROWS;
    Variant variant;
    variant_make(&variant, op, use, variation);
    // Of a pass's ops, only the first to read each weight finds it cold.
    bool reads_first = use == USE_WEIGHTS ||
                       (use == USE_ROWS && op_is_product(op) && !usage->ops[op->id].is_repacked);
    // In a program with one thread, a call on one thread has the whole machine.
    Conditions conditions = {all_weights > 0 && reads_first
                                 ? roofline_coldness(&machine->roofline, &variant.op, all_weights)
                                 : 0,
                             op->is.one_thread &&
                                 (use == USE_PER_HEAD || trace_team_size(profile->trace) > 1)};
    row->estimate = estimate_op(machine, &variant.op, conditions);
    row->retyped = variant.retyped;
    row->on_weights = use == USE_WEIGHTS;
    bool beside_others = conditions.one_thread && machine->type == MACHINE_ROOFLINE;
    row->shared = row->estimate.predicted / (beside_others ? machine->roofline.threads : 1);
    variant_free(&variant);
}

Prediction prediction_new(const Profile *profile, const Usage *usage, const Machine *machine,
                          Variation variation) {
    const Trace *trace = profile->trace;
    double all_weights = weights_of_pass(profile, machine, variation);
    Prediction prediction = {.weights_level = roofline_level(&machine->roofline, all_weights),
                             .varied = variation.type || variation.batch_factor > 0};

    OpPrediction *by_id = alloc_zeroed(trace_op_count(trace), sizeof *by_id);
    for (size_t id = 0; id < trace_op_count(trace); id++) {
        bool steady = usage->ops[id].steady.count;
        const Sketch *time = steady ? &usage->ops[id].steady : &trace->totals.items[id].time;
        if (!time->count)
            continue;
        const Op *op = trace_op(trace, id);
        OpPrediction *row = &by_id[id];
        *row = (OpPrediction){op,     signature_class(profile->signatures, op), time->count,
                              steady, .measured = sketch_median(time),          .gain = NAN};
        estimate_row(row, profile, usage, machine, variation, all_weights);
        // A CPU says nothing about the calls that ran on a GPU, unless it was fitted to them.
        if (machine->type == MACHINE_ROOFLINE && machine->origin != ORIGIN_FITTED &&
            machine->origin != ORIGIN_PRESET && op_uses_gpu(op))
            row->estimate = (Estimate){NAN, NAN, NAN, LIMIT_UNKNOWN};
        if (!isnan(row->estimate.predicted) && !prediction.varied)
            row->gain = fmax(0, row->measured - row->estimate.predicted) * (double)row->calls;
        row->times_bound = prediction.varied ? NAN : ratio(row->measured, row->estimate.bound);
        row->gflops = ratio(op_flops(op), row->measured);
        row->flops_per_byte = ratio(op_flops(op), op_bytes(op));
        ARRAY_PUSH(prediction.ops, *row);
    }
    add_sums(&prediction, profile, by_id);
    free(by_id);
    ARRAY_SORT(prediction.ops, by_gain);
    return prediction;
}

void prediction_free(Prediction *prediction) {
    FREE_ALL(prediction->ops.items, prediction->layers);
}

Limit predicted_sum_limit(const PredictedSum *sum) {
    static const Limit limits[] = {LIMIT_COMPUTE, LIMIT_MEMORY, LIMIT_OVERHEAD};
    Limit largest = LIMIT_UNKNOWN;
    for (size_t i = 0; i < COUNT_OF(limits); i++)
        largest = sum->by_limit[limits[i]] > sum->by_limit[largest] ? limits[i] : largest;
    return largest;
}
