#include "analysis/predict/prediction.h"

#include "base/stats.h"
#include "model/cost.h"
#include "model/roofline.h"
#include "profile/reorders.h"

// A model's weights are all read between two uses of any one, so they stay cached only if all fit.
static bool weights_are_cold(const Profile *profile, const Machine *machine, Variation variation) {
    const Pattern *pattern = profile->main->main;
    if (pattern->outline->basis == BASIS_NONE || machine->type != MACHINE_ROOFLINE ||
        machine->origin == ORIGIN_FITTED)
        return false;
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
    return ops > 1 && roofline_level(&machine->roofline, bytes * layers) == LEVEL_DRAM;
}

static void add_to_sum(PredictedSum *sum, double measured, const Estimate *estimate, double calls) {
    if (isnan(estimate->predicted)) {
        sum->unmodelled += calls * measured;
    } else {
        sum->measured += calls * measured;
        sum->bound += calls * estimate->bound;
        sum->predicted += calls * estimate->predicted;
        sum->gain += calls * fmax(0, measured - estimate->predicted);
        sum->by_limit[estimate->limit] += calls * estimate->predicted;
    }
}

static void scale_sum(PredictedSum *sum, double divisor) {
    sum->measured = ratio(sum->measured, divisor);
    sum->bound = ratio(sum->bound, divisor);
    sum->predicted = ratio(sum->predicted, divisor);
    sum->gain = ratio(sum->gain, divisor);
    sum->unmodelled = ratio(sum->unmodelled, divisor);
}

static void add_calls(PredictedSum *sum, const Group *group, const OpPrediction *by_id) {
    for (size_t i = 0; i < group->bins.count; i++) {
        const Bin *bin = group->bins.items[i];
        if (bin->op)
            add_to_sum(sum, by_id[bin->op->id].measured, &by_id[bin->op->id].estimate,
                       (double)bin->cost.calls);
    }
}

// A pass of the main pattern, or else all steady calls; and the mean layer of each of its stacks.
static void add_sums(Prediction *prediction, const Profile *profile, const OpPrediction *by_id) {
    const Structure *structure = profile->main;
    const Pattern *main = structure->main;
    const Outline *outline = main->outline;
    double passes = (double)main->pass_wall.count;
    Groups stacks = group_by(structure->bins.all, pattern_filter(main), BY(KEY_STACK));
    prediction->stack_count = outline->stacks.count;
    prediction->layers = alloc_zeroed(outline->stacks.count, sizeof *prediction->layers);
    FOR_EACH (stack, stacks) {
        if (bin_stack(group_first(stack)) != NO_STACK)
            add_calls(&prediction->layers[bin_stack(group_first(stack))], stack, by_id);
    }
    for (size_t s = 0; s < outline->stacks.count; s++) {
        scale_sum(&prediction->layers[s], passes * (double)outline->stacks.items[s].layers);
        prediction->layers[s].unlogged =
            structure_wall(structure, sketch_median(&main->stacks[s].gap));
        prediction->layers[s].wall =
            structure_wall(structure, sketch_median(&main->stacks[s].wall));
    }
    Groups steady = group_by(profile->bins, (Filter){.scope = SCOPE_STEADY}, &(KeyList){0});
    prediction->pattern = structure_counted_main(structure);
    const Group *whole = prediction->pattern ? &stacks.all : &steady.all;
    passes = prediction->pattern ? passes : 1;
    add_calls(&prediction->pass, whole, by_id);
    scale_sum(&prediction->pass, passes);
    prediction->pass.unlogged = structure_wall(structure, (double)whole->cost.gap / passes);
    prediction->pass.wall = main->figures.median;
    groups_free(&steady);
    groups_free(&stacks);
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

static void estimate_row(OpPrediction *row, const Profile *profile, const Machine *machine, Use use,
                         Variation variation, bool cold_weights) {
    Variant variant;
    variant_make(&variant, row->op, use, variation);
    // In a program with one thread, a call on one thread has the whole machine.
    Conditions conditions = {cold_weights && use == USE_ROWS,
                             row->op->is.one_thread &&
                                 (use == USE_PER_HEAD || trace_team_size(profile->trace) > 1)};
    row->estimate = estimate_op(machine, &variant.op, conditions);
    row->retyped = variant.retyped;
    bool beside_others = conditions.one_thread && machine->type == MACHINE_ROOFLINE;
    row->shared = row->estimate.predicted / (beside_others ? machine->roofline.threads : 1);
    variant_free(&variant);
}

static void set_rates(OpPrediction *row, bool varied) {
    row->times_bound = varied ? NAN : ratio(row->measured, row->estimate.bound);
    row->gflops = ratio(op_flops(row->op), row->measured);
    row->flops_per_byte = ratio(op_flops(row->op), op_bytes(row->op));
}

Prediction prediction_new(const Profile *profile, const Usage *usage, const Machine *machine,
                          Variation variation) {
    const Trace *trace = profile->trace;
    Prediction prediction = {.cold_weights = weights_are_cold(profile, machine, variation),
                             .varied = variation.type || variation.batch_factor > 0};

    ARRAY_EXTEND(prediction.ops, trace_op_count(trace));
    for (size_t id = 0; id < trace_op_count(trace); id++) {
        bool steady = usage->ops[id].steady.count;
        const Sketch *time = steady ? &usage->ops[id].steady : &trace->totals.items[id].time;
        if (!time->count)
            continue;
        OpPrediction *row = &prediction.ops.items[id];
        *row = (OpPrediction){
            trace_op(trace, id), signature_class(profile->signatures, trace_op(trace, id)),
            time->count,         steady,
            sketch_median(time), .gain = NAN};
        Use use =
            profile->signatures[id].is_tile ? USE_PER_HEAD
            : profile->purposes[id] == REORDER_WEIGHTS || (row->op->is.helper && row->op->is.blas)
                ? USE_WEIGHTS
                : USE_ROWS;
        estimate_row(row, profile, machine, use, variation, prediction.cold_weights);
        // A CPU says nothing about the calls that ran on a GPU, unless it was fitted to them.
        if (machine->type == MACHINE_ROOFLINE && machine->origin != ORIGIN_FITTED &&
            machine->origin != ORIGIN_PRESET &&
            (row->op->is.device == DEVICE_GPU || row->op->is.crosses_devices))
            row->estimate = (Estimate){NAN, NAN, NAN, LIMIT_UNKNOWN};
        if (!isnan(row->estimate.predicted) && !prediction.varied)
            row->gain = fmax(0, row->measured - row->estimate.predicted) * (double)row->calls;
        set_rates(row, prediction.varied);
    }
    add_sums(&prediction, profile, prediction.ops.items);

    size_t kept = 0;
    for (size_t id = 0; id < prediction.ops.count; id++) {
        if (prediction.ops.items[id].calls)
            prediction.ops.items[kept++] = prediction.ops.items[id];
    }
    prediction.ops.count = kept;
    ARRAY_SORT(prediction.ops, by_gain);
    return prediction;
}

void prediction_free(Prediction *prediction) {
    free(prediction->ops.items);
    free(prediction->layers);
}

Limit predicted_sum_limit(const PredictedSum *sum) {
    static const Limit limits[] = {LIMIT_COMPUTE, LIMIT_MEMORY, LIMIT_OVERHEAD};
    Limit largest = LIMIT_UNKNOWN;
    for (size_t i = 0; i < COUNT_OF(limits); i++)
        largest = sum->by_limit[limits[i]] > sum->by_limit[largest] ? limits[i] : largest;
    return largest;
}
