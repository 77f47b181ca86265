#include "analysis/predict/prediction.h"

#include "base/stats.h"
#include "model/cost.h"
#include "model/roofline.h"
#include "parse/isa.h"
#include "profile/reorders.h"
#include "profile/visits.h"

// A model's weights are all read between two uses of any one, so they stay cached only if all fit.
static bool weights_are_cold(const Profile *profile, const Machine *machine, Variation variation) {
    const Pattern *pattern = profile->main->main;
    if (!pattern || pattern->outline->basis == BASIS_NONE || machine->type != MACHINE_ROOFLINE ||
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

typedef struct {
    const OpPrediction *ops; // by id
    PredictedSum *layers;
    const Structure *structure;
    uint64_t segment;
    double passes;
} LayerSurvey;

static bool add_layer_calls(void *context, const Segment *segment, const Visit *visits,
                            size_t count) {
    LayerSurvey *survey = context;
    const Pattern *main = survey->structure->main;
    if (!segment->measured || &survey->structure->patterns.items[segment->pattern] != main)
        return true;
    if (segment->index != survey->segment) {
        if (survey->passes == PASSES_KEPT)
            return false;
        survey->segment = segment->index;
        survey->passes++;
    }
    for (const Visit *visit = visits; visit < visits + count; visit++) {
        const OpPrediction *op = visit_is_edge(visit) ? NULL : &survey->ops[visit->call.op];
        if (op && visit->layer != NO_LAYER)
            add_to_sum(&survey->layers[main->outline->layers.items[visit->layer]], op->measured,
                       &op->estimate, 1);
    }
    return true;
}

static void scale_sum(PredictedSum *sum, double divisor) {
    sum->measured = ratio(sum->measured, divisor);
    sum->bound = ratio(sum->bound, divisor);
    sum->predicted = ratio(sum->predicted, divisor);
    sum->gain = ratio(sum->gain, divisor);
    sum->unmodelled = ratio(sum->unmodelled, divisor);
}

// The mean layer of each stack, over the first steady passes.
static void sum_layers(Prediction *prediction, const Profile *profile, const OpPrediction *by_id) {
    const Structure *structure = profile->main;
    const Outline *outline = structure ? structure->main->outline : NULL;
    if (!outline || !outline->stacks.count)
        return;
    prediction->stack_count = outline->stacks.count;
    prediction->layers = alloc_zeroed(outline->stacks.count, sizeof *prediction->layers);
    LayerSurvey survey = {by_id, prediction->layers, structure, 0, 0};
    walk_route(&structure->route, add_layer_calls, &survey);
    for (size_t s = 0; s < outline->stacks.count; s++) {
        scale_sum(&prediction->layers[s], survey.passes * (double)outline->stacks.items[s].layers);
        prediction->layers[s].unlogged =
            structure->timed ? sketch_median(&structure->main->stacks[s].gap) : NAN;
        prediction->layers[s].wall =
            structure->timed ? sketch_median(&structure->main->stacks[s].wall) : NAN;
    }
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

// NAN unless all steady passes are of one pattern.
static double median_pass(const Profile *profile) {
    const Structure *structure = profile->main;
    return structure && structure->timed &&
                   (double)structure->main->steady_passes == profile_steady_passes(profile)
               ? sketch_median(&structure->main->pass_wall)
               : NAN;
}

Prediction prediction_new(const Profile *profile, const Usage *usage, const Machine *machine,
                          Variation variation) {
    const Trace *trace = profile->trace;
    Prediction prediction = {.cold_weights = weights_are_cold(profile, machine, variation),
                             .varied = variation.type || variation.batch_factor > 0};
    uint8_t *purposes = reorders_classify(trace);
    ARRAY_EXTEND(prediction.ops, trace_op_count(trace));
    for (size_t id = 0; id < trace_op_count(trace); id++) {
        bool steady = usage->ops[id].steady.count;
        const Sketch *time = steady ? &usage->ops[id].steady : &trace->totals.items[id].time;
        if (!time->count)
            continue;
        OpPrediction *row = &prediction.ops.items[id];
        *row = (OpPrediction){trace_op(trace, id), time->count, steady, sketch_median(time),
                              .gain = NAN};
        Use use = profile->signatures[id].is_tile ? USE_PER_HEAD
                  : purposes[id] == REORDER_WEIGHTS || (row->op->is.helper && row->op->is.blas)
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
        if (steady)
            add_to_sum(&prediction.pass, row->measured, &row->estimate, (double)row->calls);
    }
    free(purposes);
    sum_layers(&prediction, profile, prediction.ops.items);
    double passes = profile_steady_passes(profile);
    scale_sum(&prediction.pass, isnan(passes) ? 1 : passes);
    prediction.pass.unlogged = isnan(trace_elapsed(trace))
                                   ? NAN
                                   : (double)usage->steady_gaps / (isnan(passes) ? 1 : passes);

    prediction.pass.wall = median_pass(profile);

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
    Limit largest = LIMIT_UNKNOWN;
    for (Limit limit = LIMIT_COMPUTE; limit <= LIMIT_OVERHEAD; limit++)
        largest = sum->by_limit[limit] > sum->by_limit[largest] ? limit : largest;
    return largest;
}

Label machine_mismatch(const Machine *machine, const Trace *trace) {
    if (machine->type != MACHINE_ROOFLINE || machine->origin == ORIGIN_GUESSED || !machine->isa[0])
        return (Label){""};
    Isa logged = isa_from_header(trace_header(trace, HEADER_ISA));
    Isa own = isa_from_header(machine->isa);
    double threads = trace_team_size(trace);
    if (logged.level != ISA_UNKNOWN && (logged.level != own.level || logged.amx != own.amx)) {
        return label_printf("the log ran with %s%s and the machine has %s%s",
                            isa_level_name(logged.level), logged.amx ? " and AMX" : "",
                            isa_level_name(own.level), own.amx ? " and AMX" : "");
    }
    if (!isnan(threads) && threads != machine->roofline.threads)
        return label_printf("the log ran on %s and the machine has %.0f",
                            count_label(threads, "thread").text, machine->roofline.threads);
    return (Label){""};
}
