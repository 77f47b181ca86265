#include "analysis/predict/forecast.h"

#include "base/stats.h"
#include "model/cost.h"
#include "profile/visits.h"

// A call that takes longer than this many predictions spends the rest on what does not grow with
// it.
static const double SLOWEST_KERNEL = 2.5;

static const double LEAST_SPEEDUP = 1.1;
static const double SUGGESTED_BATCH = 8;

const char *forecast_share_name(ForecastShare share) {
    static const char *const names[SHARE_COUNT] = {"compute",  "memory",          "overhead",
                                                   "no model", "sampled kernels", "unlogged"};
    return names[share];
}

typedef struct {
    Baseline *baseline;
    const Structure *structure;
    double passes;
    double gaps;
    uint64_t segment;
} Summing;

static bool add_visits(void *context, const Segment *segment, const Visit *visits, size_t count) {
    Summing *summing = context;
    const Pattern *pattern = summing->baseline->pattern;
    if (pattern
            ? !segment->measured || &summing->structure->patterns.items[segment->pattern] != pattern
            : !segment->steady)
        return true;
    summing->passes += segment->index != summing->segment;
    summing->segment = segment->index;
    for (const Visit *visit = visits; visit < visits + count; visit++) {
        summing->gaps += (double)visit->gap;
        if (visit_is_edge(visit))
            continue;
        summing->baseline->by_op[visit->call.op] += (double)(visit->advance - visit->gap);
        summing->baseline->calls[visit->call.op]++;
    }
    return true;
}

// The parts are means, scaled so that they add up to the median pass, which layers gives too.
static void divide_pass(Baseline *baseline, const Structure *structure, const Wall *wall) {
    Summing summing = {.baseline = baseline, .structure = structure};
    walk_route(&structure->route, add_visits, &summing);
    size_t ops = trace_op_count(baseline->profile->trace);
    double gaps = fmax(0, summing.gaps);
    double whole = gaps;
    for (size_t id = 0; id < ops; id++)
        whole += baseline->by_op[id];
    double scale =
        baseline->pattern ? or_zero(ratio(sketch_median(&baseline->pattern->pass_wall), whole)) : 1;
    for (size_t id = 0; id < ops; id++) {
        baseline->by_op[id] *= scale;
        baseline->calls[id] /= baseline->pattern ? fmax(1, summing.passes) : 1;
    }
    const Breakdown *work = wall ? &wall->work : NULL;
    double kernels = work ? work->unlogged[WALL_MEMORY] : 0;
    for (unsigned wall_class = 0; work && wall_class < WALL_CLASS_COUNT; wall_class++)
        kernels += class_is_kernel(wall_class) ? work->unlogged[wall_class] : 0;
    baseline->kernels = work ? gaps * scale * fmin(1, or_zero(ratio(kernels, work->gaps))) : 0;
    baseline->rest = structure->timed ? gaps * scale - baseline->kernels : NAN;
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
        else if (baseline->by_op[id] > 0 && !op_is_product(op) && !op->is.helper &&
                 problem->sequence > 0)
            batch = problem->m / problem->sequence;
    }
    return batch;
}

Baseline baseline_new(const Profile *profile, const Usage *usage, const Wall *wall,
                      const Machine *machine, double batch) {
    const Structure *structure = profile->main;
    size_t ops = trace_op_count(profile->trace);
    bool timed = pattern_knows_passes(structure->main) && structure->main->pass_wall.count;
    Baseline baseline = {profile,
                         usage,
                         machine,
                         timed ? structure->main : NULL,
                         alloc_zeroed(ops, sizeof(double)),
                         .calls = alloc_zeroed(ops, sizeof(double)),
                         .today = alloc_zeroed(ops, sizeof(double))};
    divide_pass(&baseline, structure, wall);
    batch = batch > 0 ? batch : find_batch(&baseline, structure);
    baseline.batch_assumed = !(batch >= 1);
    baseline.batch = baseline.batch_assumed ? 1 : batch;
    Prediction prediction = prediction_new(profile, usage, machine, (Variation){0});
    for (size_t i = 0; i < prediction.ops.count; i++)
        baseline.today[prediction.ops.items[i].op->id] = prediction.ops.items[i].shared;
    prediction_free(&prediction);
    return baseline;
}

void baseline_free(Baseline *baseline) {
    free(baseline->by_op);
    free(baseline->calls);
    free(baseline->today);
}

Variation scenario_variation(const Scenario *scenario, const Baseline *baseline) {
    return (Variation){scenario->type, scenario->batch > 0 && scenario->batch != baseline->batch
                                           ? scenario->batch / baseline->batch
                                           : 0};
}

// An op that keeps its kernel keeps its distance from the prediction. Any other gets the
// prediction.
static double new_time(const Baseline *baseline, const Scenario *scenario,
                       const OpPrediction *row) {
    double ns = baseline->by_op[row->op->id];
    double today = baseline->today[row->op->id];
    double calls = baseline->calls[row->op->id];
    double distance = fmin(ratio(ns, calls * today), SLOWEST_KERNEL);
    double fixed = fmax(0, ns - distance * calls * today);
    bool keeps_kernel =
        !scenario->moves && !(row->retyped && op_is_product(row->op)) && !isnan(distance);
    return (keeps_kernel ? distance : 1) * calls * row->shared +
           (scenario->moves ? 0 : or_zero(fixed));
}

static Label change_label(const Baseline *baseline, const Scenario *scenario) {
    Text text = {0};
    text_add(&text, scenario->type ? dtype_name(scenario->type) : "");
    if (scenario->batch > 0)
        text_printf(&text, "%sbatch %.0f", text.length ? ", " : "", scenario->batch);
    if (scenario->machine.type == MACHINE_ROOFLINE &&
        scenario->machine.roofline.threads != baseline->machine->roofline.threads)
        text_printf(&text, "%s%s", text.length ? ", " : "",
                    count_label(scenario->machine.roofline.threads, "thread").text);
    if (scenario->moves)
        text_printf(&text, "%s%s", text.length ? " on " : "", scenario->machine.name.text);
    Label label = label_printf("%s", text.length ? text.data : "no change");
    text_free(&text);
    return label;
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
    bool decodes = baseline->pattern && baseline->pattern->outline->purpose == PURPOSE_DECODE &&
                   structure->timed;
    double step = decodes ? sketch_median(&structure->generation.step) : NAN;
    forecast->tokens_per_second[0] = baseline->batch * ratio(NS_PER_S, step);
    forecast->tokens_per_second[1] = baseline->batch * batch_factor *
                                     ratio(NS_PER_S, step - forecast->today + forecast->predicted);
}

Forecast forecast_new(const Baseline *baseline, const Scenario *scenario) {
    const Machine *machine = &scenario->machine;
    Variation variation = scenario_variation(scenario, baseline);
    double batch_factor = variation.batch_factor > 0 ? variation.batch_factor : 1;
    Forecast forecast = {
        .change = change_label(baseline, scenario),
        .batch_changes = batch_factor != 1,
        .emulated = scenario->type && machine->type == MACHINE_ROOFLINE &&
                    machine->roofline.isa.level != ISA_UNKNOWN && scenario->type != TYPE_INT8 &&
                    isa_support(machine->roofline.isa, scenario->type) < SUPPORT_VECTOR};
    Prediction prediction = prediction_new(baseline->profile, baseline->usage, machine, variation);
    for (const OpPrediction *row = prediction.ops.items; row != ARRAY_END(prediction.ops); row++) {
        Limit limit = row->estimate.limit;
        ForecastShare share =
            limit == LIMIT_UNKNOWN ? SHARE_UNMODELLED : (ForecastShare)(limit - LIMIT_COMPUTE);
        double ns = baseline->by_op[row->op->id];
        forecast.before[share] += ns;
        forecast.after[share] += limit == LIMIT_UNKNOWN ? ns : new_time(baseline, scenario, row);
    }
    prediction_free(&prediction);
    bool same_cpu = !scenario->moves && machine->type == MACHINE_ROOFLINE &&
                    baseline->machine->type == MACHINE_ROOFLINE;
    forecast.before[SHARE_KERNELS] = baseline->kernels;
    forecast.after[SHARE_KERNELS] =
        baseline->kernels * batch_factor *
        (same_cpu ? machine_bandwidth(baseline->machine) / machine_bandwidth(machine) : 1);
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
        // Without samples, how the unlogged time grows with the batch is unknown.
        bool founded =
            !forecasts[count].emulated && (scenarios[i].batch == 0 || baseline->kernels > 0 ||
                                           baseline->rest < forecasts[count].today / 10);
        count += founded && forecasts[count].speedup >= LEAST_SPEEDUP;
    }
    array_sort(forecasts, count, sizeof *forecasts, by_speedup);
    count = count < MOST_SUGGESTIONS ? count : MOST_SUGGESTIONS;
    memcpy(suggestions, forecasts, count * sizeof *forecasts);
    return count;
}
