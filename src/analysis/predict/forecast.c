#include "analysis/predict/forecast.h"

#include "analysis/predict/pointwise.h"
#include "base/stats.h"
#include "model/cost.h"
#include "model/rates.h"

// Up to this much of a call's time above its prediction is a fixed cost.
static const double MOST_PER_CALL_NS = 50e3;

// PyTorch gives oneDNN the products in 16-bit types. On a Xeon, such a call took it 35 to 60 us
// longer than one of its BLAS.
static const double ONEDNN_CALL_NS = 40e3;

// What a call takes beyond this many predictions is not its kernel's time, so no change wins it.
static const double SLOWEST_KERNEL = 2.5;

// PyTorch's kernels give no thread fewer elements than this.
static const double GRAIN = 32768;

static const ForecastShare SHARES[] = {[LIMIT_UNKNOWN] = SHARE_UNMODELLED,
                                       [LIMIT_COMPUTE] = SHARE_COMPUTE,
                                       [LIMIT_MEMORY] = SHARE_MEMORY,
                                       [LIMIT_OVERHEAD] = SHARE_OVERHEAD};

static const double LEAST_SPEEDUP = 1.1;
static const double SUGGESTED_BATCH = 8;

static double time_without_cpu(BinSet bins, SliceType type) {
    double ns = 0;
    FOR_EACH_POINTER (bin, bins) {
        if (bin->type == type && bin->function->mode == MODE_PREEMPTED)
            ns += bin_sampled(bin);
    }
    return ns;
}

// The parts are means, which add up to the pattern's mean pass.
static void divide_pass(Baseline *baseline, const Structure *structure) {
    const Pattern *pattern = baseline->pattern;
    double passes = pattern ? (double)pattern->pass_wall.count : 1;
    AutoGroups parts = group_by(structure->bins.all,
                                pattern ? pattern_filter(pattern) : (Filter){.scope = SCOPE_STEADY},
                                BY(KEY_OP, KEY_WALL_CLASS));
    double between_calls = time_without_cpu(parts.all.bins, SLICE_SAMPLE);
    // A call loses its CPU in proportion to its length.
    double busy = (double)parts.all.cost.busy;
    double running =
        1 - or_zero(fmin(busy, time_without_cpu(parts.all.bins, SLICE_SAMPLE_IN_CALL)) / busy);
    baseline->without_cpu = (between_calls + (1 - running) * busy) / passes;
    int64_t in_blas[SOURCE_COUNT] = {0};
    int64_t in_type[TYPE_COMPLEX + 1] = {0};
    int64_t in_convolutions = 0;
    int64_t in_unfolded = 0;
    FOR_EACH (part, parts) {
        const Bin *bin = group_first(part);
        if (bin->op) {
            baseline->by_op[bin->op->id] = running * (double)part->cost.busy / passes;
            baseline->calls[bin->op->id] = (double)part->cost.calls / passes;
            in_blas[bin->op->source] += rates_want_blas(bin->op) ? part->cost.busy : 0;
            in_convolutions += bin->op->op_class == CLASS_CONVOLUTION ? part->cost.busy : 0;
            in_type[bin->op->tensors->src->family] += op_is_product(bin->op) ? part->cost.busy : 0;
            in_unfolded += op_may_convolve_in_blas(bin->op) ? part->cost.busy : 0;
        } else if (class_is_kernel(bin->wall_class) || bin->wall_class == WALL_MEMORY) {
            baseline->kernels += part->cost.sampled / passes;
            FOR_EACH_POINTER (each, part->bins)
                baseline->optimizing += each->span && string_is(each->span->name, "optimizer")
                                            ? each->cost.sampled / passes
                                            : 0;
            baseline->allocating +=
                bin->wall_class == WALL_MEMORY ? part->cost.sampled / passes : 0;
        }
    }
    for (Source source = 0; source < SOURCE_COUNT; source++)
        baseline->blas = in_blas[source] > parts.all.cost.busy / 10 ? source : baseline->blas;
    baseline->type = TYPE_F32;
    for (TypeFamily type = TYPE_F32; type < COUNT_OF(in_type); type++)
        baseline->type = in_type[type] > in_type[baseline->type] ? type : baseline->type;
    baseline->convolves =
        in_convolutions && in_convolutions + in_unfolded > parts.all.cost.busy / 10;
    baseline->rest =
        structure_wall(structure, fmax(0, ((double)parts.all.cost.gap - between_calls) / passes -
                                              baseline->kernels));
}

static double find_batch(const Baseline *baseline, const Structure *structure) {
    const Pass *pass =
        baseline->pattern ? structure_median_pass(structure, baseline->pattern) : NULL;
    const Trace *trace = baseline->profile->trace;
    double batch = pass ? pass->batch : NAN;
    for (size_t id = 0; isnan(batch) && id < trace_op_count(trace); id++) {
        const Op *op = trace_op(trace, id);
        const Problem *problem = &op->problem;
        if (baseline->by_op[id] > 0 && problem->images > 0)
            batch = problem->images;
        else if (baseline->by_op[id] > 0 && problem->time_steps > 0)
            batch = problem->m / problem->time_steps;
        else if (baseline->by_op[id] > 0 && !op_is_product(op) && !op->is.helper &&
                 problem->sequence > 0)
            batch = problem->m / problem->sequence;
    }
    return batch;
}

Baseline baseline_new(const Profile *profile, const Usage *usage, const Machine *machine,
                      double batch) {
    const Structure *structure = profile->main;
    size_t ops = trace_op_count(profile->trace);

    Baseline baseline = {profile, usage, machine, .pattern = structure_counted_main(structure)};
    baseline.by_op = alloc_zeroed(ops, sizeof(double));
    baseline.calls = alloc_zeroed(ops, sizeof(double));
    baseline.today = alloc_zeroed(ops, sizeof(double));
    divide_pass(&baseline, structure);
    batch = batch > 0 ? batch : find_batch(&baseline, structure);
    baseline.batch_assumed = !(batch >= 1);
    baseline.batch = baseline.batch_assumed ? 1 : batch;
    AUTO(prediction_free)
    Prediction prediction = prediction_new(profile, usage, machine, (Variation){0});
    FOR_EACH (op, prediction.ops)
        baseline.today[op->op->id] = op->shared;
    return baseline;
}

void baseline_free(Baseline *baseline) {
    FREE_ALL(baseline->by_op, baseline->calls, baseline->today);
}

static double logged_time(const Baseline *baseline) {
    double ns = 0;
    for (size_t id = 0; id < trace_op_count(baseline->profile->trace); id++)
        ns += baseline->by_op[id];
    return ns;
}

double baseline_lead(const Baseline *baseline) {
    double predicted = 0;
    for (size_t id = 0; id < trace_op_count(baseline->profile->trace); id++)
        predicted += or_zero(baseline->calls[id] * baseline->today[id]);
    return ratio(predicted, logged_time(baseline));
}

bool baseline_tells_batches(const Baseline *baseline) {
    return baseline->kernels > 0 || baseline->rest < (logged_time(baseline) + baseline->rest) / 10;
}

Variation scenario_variation(const Scenario *scenario, const Baseline *baseline) {
    return (Variation){scenario->type, scenario->batch > 0 && scenario->batch != baseline->batch
                                           ? scenario->batch / baseline->batch
                                           : 0};
}

// An op that keeps its kernel keeps its distance from the prediction. Any other gets the
// prediction.
static double new_time(const Baseline *baseline, const Scenario *scenario, const OpPrediction *row,
                       const OpPrediction *unvaried, double batch_factor) {
    double ns = baseline->by_op[row->op->id];
    double today = baseline->today[row->op->id];
    double calls = baseline->calls[row->op->id];
    double fixed = fmin(fmax(0, ns - calls * today), calls * MOST_PER_CALL_NS);
    double distance = fmin(ratio(ns - fixed, calls * today), SLOWEST_KERNEL);
    double unexplained = or_zero(fmax(0, ns - fixed - distance * calls * today));
    bool keeps_kernel =
        !scenario->moves && !(row->retyped && op_is_product(row->op)) && !isnan(distance);
    // How far it was from one limit says nothing of another, so only that time is carried over.
    bool keeps_limit = row->estimate.limit == unvaried->estimate.limit || batch_factor <= 1;
    double kernel = !keeps_kernel ? row->shared
                    : keeps_limit ? distance * row->shared
                                  : fmax(row->shared + (distance - 1) * unvaried->shared,
                                         distance < 1 ? distance * row->shared : 0);
    bool leaves_blas = row->retyped && rates_want_blas(row->op) && row->op_class == CLASS_MATMUL &&
                       dtype_bytes(scenario->type) == 2;
    fixed += leaves_blas ? calls * ONEDNN_CALL_NS : 0;
    unexplained *= row->on_weights ? 1 : batch_factor;
    return calls * kernel + (scenario->moves ? 0 : fixed + unexplained);
}

// The bandwidth of the threads that the framework's kernels can use. Their tensors are taken to be
// the results of the logged ops.
static double kernels_bandwidth(const Baseline *baseline, const Machine *machine,
                                double batch_factor) {
    const Trace *trace = baseline->profile->trace;
    double elements = 0;
    double ns = 0;
    for (size_t id = 0; id < trace_op_count(trace); id++) {
        const Op *op = trace_op(trace, id);
        double size = op->is.helper ? 0 : op->problem.dst * batch_factor;
        Roofline cpu = machine->roofline;
        roofline_set_threads(&cpu, fmin(cpu.threads, fmax(1, ceil(size / GRAIN))));
        elements += baseline->calls[id] * size;
        ns += baseline->calls[id] * size / cpu.levels[LEVEL_DRAM].read;
    }
    return ns > 0 ? elements / ns : machine_bandwidth(machine);
}

static void add_up(Forecast *forecast, const Baseline *baseline, double batch_factor) {
    for (ForecastShare share = 0; share < SHARE_COUNT; share++) {
        forecast->today += or_zero(forecast->before[share]);
        forecast->predicted += or_zero(forecast->after[share]);
        forecast->limit =
            forecast->after[share] > forecast->after[forecast->limit] ? share : forecast->limit;
    }
    forecast->speedup = ratio(forecast->today * batch_factor, forecast->predicted);
    const Structure *structure = baseline->profile->main;
    bool decodes = baseline->pattern && baseline->pattern->outline->purpose == PURPOSE_DECODE;
    double step = decodes ? sketch_median(&structure->generation.step) : NAN;
    // The step is a median and the pass a mean, which a stall can make the longer.
    double *each = forecast->tokens_per_sequence;
    each[0] = ratio(NS_PER_S, step);
    each[1] = ratio(NS_PER_S, step * (1 + (forecast->predicted - forecast->today) /
                                              fmax(step, forecast->today)));
    forecast->tokens_per_second[0] = each[0] * baseline->batch;
    forecast->tokens_per_second[1] = each[1] * baseline->batch * batch_factor;
}

// The caller frees them. An op without calls has a zeroed one.
static OpPrediction *predict_by_id(const Baseline *baseline, const Machine *machine,
                                   Variation variation) {
    AUTO(prediction_free)
    Prediction prediction = prediction_new(baseline->profile, baseline->usage, machine, variation);
    OpPrediction *by_id = alloc_zeroed(trace_op_count(baseline->profile->trace), sizeof *by_id);
    FOR_EACH (row, prediction.ops)
        by_id[row->op->id] = *row;
    return by_id;
}

static void forecast_ops(Forecast *forecast, const Baseline *baseline, Variation variation,
                         double batch_factor) {
    const Scenario *scenario = &forecast->scenario;
    const Machine *machine = &scenario->machine;
    AUTO_FREE OpPrediction *varied = predict_by_id(baseline, machine, variation);
    AUTO_FREE OpPrediction *unvaried = predict_by_id(baseline, machine, (Variation){0});
    // A type that the CPU lacks is converted to one that it has, at a cost.
    AUTO_FREE OpPrediction *in_old_type =
        forecast->emulated && !scenario->moves
            ? predict_by_id(baseline, machine, (Variation){.batch_factor = variation.batch_factor})
            : NULL;
    AUTO(pointwise_move_free) PointwiseMove move = pointwise_move(baseline, scenario, batch_factor);
    double reorders = 0;
    for (size_t id = 0; id < trace_op_count(baseline->profile->trace); id++) {
        Limit limit = varied[id].estimate.limit;
        varied[id].shared *=
            pointwise_time_factor(&move, machine, trace_op(baseline->profile->trace, id));
        double after = baseline->by_op[id] * (varied[id].on_weights ? 1 : batch_factor);
        if (limit != LIMIT_UNKNOWN)
            after = fmax(new_time(baseline, scenario, &varied[id], &unvaried[id], batch_factor),
                         in_old_type ? new_time(baseline, scenario, &in_old_type[id], &unvaried[id],
                                                batch_factor)
                                     : 0);
        forecast->before[SHARES[limit]] += baseline->by_op[id];
        forecast->after[SHARES[limit]] += after;
        reorders += limit == LIMIT_MEMORY && varied[id].op->op_kind == KIND_REORDER ? after : 0;
    }
    forecast->library_change = move.reorder_share * reorders;
    forecast->after[SHARE_MEMORY] += or_zero(forecast->library_change);
}

Forecast forecast_new(const Baseline *baseline, const Scenario *scenario) {
    const Machine *machine = &scenario->machine;
    Variation variation = scenario_variation(scenario, baseline);
    double batch_factor = variation.batch_factor > 0 ? variation.batch_factor : 1;
    TypeFamily type = scenario->type ? scenario->type : baseline->type;
    Forecast forecast = {
        .scenario = *scenario,
        .type_changes = type != baseline->type,
        .threads_change = machine->type == MACHINE_ROOFLINE &&
                          machine->roofline.threads != baseline->machine->roofline.threads,
        .batch_changes = batch_factor != 1,
        .emulated = scenario->type && machine->type == MACHINE_ROOFLINE &&
                    machine->roofline.isa.level != ISA_UNKNOWN && scenario->type != TYPE_INT8 &&
                    isa_support(machine->roofline.isa, scenario->type) < SUPPORT_VECTOR,
        .from_table = machine->type == MACHINE_ROOFLINE &&
                      (machine->origin == ORIGIN_FITTED ? type != baseline->type
                                                        : !rates_cover(machine, type)),
        .outgrows_machine = machine->origin == ORIGIN_MEASURED &&
                            machine->roofline.threads >
                                machine->roofline.cores * machine->roofline.threads_per_core,
        .shares_cores = machine->type == MACHINE_ROOFLINE &&
                        roofline_cores(&machine->roofline, machine->roofline.threads) <
                            machine->roofline.threads};
    forecast_ops(&forecast, baseline, variation, batch_factor);
    bool same_cpu = !scenario->moves && machine->type == MACHINE_ROOFLINE &&
                    baseline->machine->type == MACHINE_ROOFLINE;
    forecast.before[SHARE_KERNELS] = baseline->kernels;
    double for_weights = or_zero(ratio(baseline->optimizing, baseline->kernels));
    forecast.after[SHARE_KERNELS] =
        (for_weights + (1 - for_weights) * batch_factor) *
        (baseline->allocating + (baseline->kernels - baseline->allocating) *
                                    (same_cpu
                                         ? kernels_bandwidth(baseline, baseline->machine, 1) /
                                               kernels_bandwidth(baseline, machine, batch_factor)
                                         : 1));
    forecast.before[SHARE_CONTENTION] = baseline->without_cpu;
    forecast.after[SHARE_CONTENTION] = baseline->without_cpu * batch_factor;
    forecast.before[SHARE_REST] = forecast.after[SHARE_REST] = baseline->rest;
    add_up(&forecast, baseline, batch_factor);
    return forecast;
}

static int by_speedup(const void *a, const void *b) {
    return ORDER(((const Forecast *)b)->speedup, ((const Forecast *)a)->speedup);
}

size_t forecast_suggest(const Baseline *baseline, const Machine *machine,
                        Forecast suggestions[MOST_SUGGESTIONS]) {
    const Machine *own = baseline->machine;
    Scenario scenarios[] = {{*own, .type = TYPE_BF16},
                            {*own, .type = TYPE_INT8},
                            {*own, .batch = SUGGESTED_BATCH * baseline->batch},
                            {*machine, .batch = 0}};
    Forecast forecasts[COUNT_OF(scenarios)];
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(scenarios); i++) {
        forecasts[count] = forecast_new(baseline, &scenarios[i]);
        bool founded = !forecasts[count].emulated &&
                       !(baseline->usage->trains && scenarios[i].type == TYPE_INT8) &&
                       (scenarios[i].batch == 0 || baseline_tells_batches(baseline));
        count += founded && forecasts[count].speedup >= LEAST_SPEEDUP;
    }
    array_sort(forecasts, count, sizeof *forecasts, by_speedup);
    count = count < MOST_SUGGESTIONS ? count : MOST_SUGGESTIONS;
    memcpy(suggestions, forecasts, count * sizeof *forecasts);
    return count;
}
