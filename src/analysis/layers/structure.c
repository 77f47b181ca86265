#include "analysis/layers/structure.h"

#include <sys/param.h>

#include "analysis/layers/cycles.h"
#include "base/stats.h"

enum { CYCLES_PREVIEWED = 32 };

static const double SLOW_PASS = 1.5;
static const double SLOW_LAYER = 1.25;

// The first cycles, which say how the run warms up and whether it decodes.
typedef struct {
    Cycle cycles[CYCLES_PREVIEWED];
    size_t count;
} Preview;

typedef struct {
    const Trace *trace;
    Structure *structure;
    bool decodes;
    int64_t warm_until; // a cycle's number
    double steady_rows;
    size_t layer_times_kept;
} Measuring;

static bool preview_cycle(void *context, const Cycle *cycle) {
    Preview *preview = context;
    if (cycle->complete && preview->count < CYCLES_PREVIEWED)
        preview->cycles[preview->count++] = *cycle;
    return preview->count < CYCLES_PREVIEWED;
}

// A run's first pass is warm-up, and so are those after it while they are much slower than most.
static void judge_preview(const Preview *preview, Measuring *measuring) {
    Structure *structure = measuring->structure;
    double walls[CYCLES_PREVIEWED];
    size_t later = 0;
    for (size_t i = 0; i < preview->count; i++)
        measuring->decodes |= structure->plan.transformer && preview->cycles[i].single_token;
    for (size_t i = 0; i < preview->count; i++) {
        const Cycle *cycle = &preview->cycles[i];
        if (!cycle->first_of_run && cycle->single_token >= measuring->decodes)
            walls[later++] = (double)cycle->wall;
    }
    structure->has_warm_up = later > 0;
    double median = stats_median(walls, later);
    for (size_t i = 0; i < preview->count / 2; i++) {
        const Cycle *cycle = &preview->cycles[i];
        bool comparable = cycle->rows == preview->cycles[preview->count - 1].rows;
        if (!cycle->first_of_run && !(comparable && (double)cycle->wall > SLOW_PASS * median))
            break;
        measuring->warm_until = cycle->number + 1;
    }
}

static Phase phase_of(const Measuring *measuring, const Cycle *cycle) {
    if (!cycle->complete)
        return PHASE_PARTIAL;
    if (measuring->decodes && !cycle->single_token)
        return PHASE_PREFILL;
    return measuring->structure->has_warm_up &&
                   (cycle->first_of_run || cycle->number < measuring->warm_until)
               ? PHASE_WARM_UP
               : PHASE_STEADY;
}

static void add_steady_layers(Structure *structure, const Cycle *cycle) {
    const Plan *plan = &structure->plan;
    int64_t outside = cycle->wall;
    for (size_t s = 0; s < plan->stacks.count; s++) {
        const Stack *stack = &plan->stacks.items[s];
        for (size_t index = stack->first_layer; index < stack->first_layer + stack->repeats;
             index++) {
            const LayerTimes *times = &cycle->layers[index];
            LayerStats *stats = &structure->layers[index];
            if (!times->steps)
                continue;
            outside -= times->wall;
            sketch_add(&stats->wall, MAX(0, times->wall));
            sketch_add(&stats->gap, MAX(0, times->gap));
            sketch_add(&structure->layer_busy, MAX(0, times->wall - times->gap));
            for (int op_class = 0; op_class < CLASS_COUNT; op_class++) {
                if (times->by_class[op_class])
                    sketch_add(&stats->by_class[op_class], times->by_class[op_class]);
            }
        }
    }
    sketch_add(&structure->outside_layers, MAX(0, outside));
}

static void add_steady(Measuring *measuring, const Cycle *cycle) {
    Structure *structure = measuring->structure;
    if (!structure->pass_wall.count)
        measuring->steady_rows = cycle->rows;
    structure->rows_vary |= cycle->rows != measuring->steady_rows;
    sketch_add(&structure->pass_wall, MAX(0, cycle->wall));
    sketch_add(&structure->pass_busy, MAX(0, cycle->wall - cycle->gap));
    add_steady_layers(structure, cycle);
    for (size_t step = 0; step < structure->plan.steps.count; step++) {
        const StepTimes *times = &cycle->steps[step];
        SlotStats *slot = &structure->slots[structure->plan.placements[step].slot];
        if (!times->calls)
            continue;
        if (!slot->op)
            slot->op = trace_op(measuring->trace, times->op);
        slot->burst |= times->calls > 1;
        sketch_add(&slot->time, times->own);
        sketch_add(&slot->reorders, times->reorders);
        sketch_add(&slot->gap, MAX(0, times->gap));
    }
}

static void keep_pass(Measuring *measuring, const Cycle *cycle, Phase phase) {
    Structure *structure = measuring->structure;
    Pass pass = {cycle->number, phase,       cycle->first_line, cycle->last_line, cycle->calls,
                 cycle->start,  cycle->wall, cycle->logged,     cycle->rows,      NULL};
    for (size_t rank = SLOW_PASSES_KEPT;
         phase == PHASE_STEADY && rank-- > 0 && pass.wall > structure->slowest[rank].wall;) {
        if (rank + 1 < SLOW_PASSES_KEPT)
            structure->slowest[rank + 1] = structure->slowest[rank];
        structure->slowest[rank] = pass;
    }
    if (structure->passes.count == PASSES_KEPT)
        return;
    size_t layers = structure->plan.layer_count;
    measuring->layer_times_kept += layers;
    if (measuring->layer_times_kept <= LAYER_TIMES_KEPT) {
        int64_t *walls = arena_alloc(&structure->arena, layers * sizeof *walls);
        for (size_t layer = 0; layer < layers; layer++)
            walls[layer] = cycle->layers[layer].wall;
        pass.layer_walls = walls;
    }
    ARRAY_PUSH(structure->passes, pass);
}

static void count_layers(Structure *structure, const Cycle *cycle) {
    const Plan *plan = &structure->plan;
    for (size_t s = 0; s < plan->stacks.count; s++) {
        const Stack *stack = &plan->stacks.items[s];
        size_t steps = stack->length - (plan->steps.items[stack->start].token == TOKEN_LAYER_MARK);
        for (size_t i = 0; i < stack->repeats; i++) {
            size_t seen = cycle->layers[stack->first_layer + i].steps;
            structure->layers_seen += cycle->complete ? seen > 0 : seen >= steps;
        }
    }
}

static bool measure_cycle(void *context, const Cycle *cycle) {
    Measuring *measuring = context;
    Structure *structure = measuring->structure;
    Phase phase = phase_of(measuring, cycle);
    if (!structure->phases.count ||
        structure->phases.items[structure->phases.count - 1].phase != phase)
        ARRAY_PUSH(structure->phases, (PhaseChange){cycle->number, phase});
    structure->phase_counts[phase]++;
    structure->unplanned_calls += cycle->unplanned;
    count_layers(structure, cycle);
    keep_pass(measuring, cycle, phase);
    if (phase == PHASE_STEADY)
        add_steady(measuring, cycle);
    return true;
}

static void merge_layer(LayerStats *stats, const LayerStats *more) {
    sketch_merge(&stats->wall, &more->wall);
    sketch_merge(&stats->gap, &more->gap);
    for (int op_class = 0; op_class < CLASS_COUNT; op_class++)
        sketch_merge(&stats->by_class[op_class], &more->by_class[op_class]);
}

static void free_layers(LayerStats *layers, size_t count) {
    for (LayerStats *layer = layers; layer < layers + count; layer++) {
        sketch_free(&layer->wall);
        sketch_free(&layer->gap);
        for (int op_class = 0; op_class < CLASS_COUNT; op_class++)
            sketch_free(&layer->by_class[op_class]);
    }
    free(layers);
}

Structure structure_measure(const Trace *trace, const Tokens *tokens, const Stream *stream,
                            size_t layers_hint) {
    Structure structure = {.stream = stream,
                           .plan = plan_learn(trace, tokens, stream, layers_hint),
                           .has_gaps = timeline_has_gaps(&stream->timeline)};
    const Plan *plan = &structure.plan;
    structure.stacks = alloc_zeroed(plan->stacks.count, sizeof *structure.stacks);
    structure.layers = alloc_zeroed(plan->layer_count, sizeof *structure.layers);
    structure.slots = alloc_zeroed(plan->slot_count, sizeof *structure.slots);

    Preview preview = {.count = 0};
    Measuring measuring = {.trace = trace, .structure = &structure};
    cycles_walk(trace, tokens, stream, plan, preview_cycle, &preview);
    judge_preview(&preview, &measuring);
    structure.setup = cycles_walk(trace, tokens, stream, plan, measure_cycle, &measuring);
    for (size_t s = 0; s < plan->stacks.count; s++) {
        const Stack *stack = &plan->stacks.items[s];
        for (size_t i = 0; i < stack->repeats; i++)
            merge_layer(&structure.stacks[s], &structure.layers[stack->first_layer + i]);
        sketch_merge(&structure.layer_wall, &structure.stacks[s].wall);
    }
    return structure;
}

void structure_free(Structure *structure) {
    Sketch *own[] = {&structure->pass_wall, &structure->pass_busy, &structure->outside_layers,
                     &structure->layer_busy, &structure->layer_wall};
    for (size_t i = 0; i < COUNT_OF(own); i++)
        sketch_free(own[i]);
    free_layers(structure->stacks, structure->plan.stacks.count);
    free_layers(structure->layers, structure->plan.layer_count);
    for (SlotStats *slot = structure->slots; slot < structure->slots + structure->plan.slot_count;
         slot++) {
        sketch_free(&slot->time);
        sketch_free(&slot->reorders);
        sketch_free(&slot->gap);
    }

    free(structure->slots);
    free(structure->passes.items);
    free(structure->phases.items);
    arena_free(&structure->arena);
    plan_free(&structure->plan);
}

const char *phase_name(const Structure *structure, Phase phase) {
    static const char *const names[PHASE_COUNT] = {"set-up", "partial", "warm-up", "prefill",
                                                   "steady"};
    return phase == PHASE_STEADY && structure->phase_counts[PHASE_PREFILL] ? "decode"
                                                                           : names[phase];
}

double structure_passes(const Structure *structure) {
    const uint64_t *counts = structure->phase_counts;
    return plan_knows_passes(&structure->plan)
               ? (double)(counts[PHASE_WARM_UP] + counts[PHASE_PREFILL] + counts[PHASE_STEADY])
               : NAN;
}

int64_t structure_pass_number(const Structure *structure, int64_t cycle) {
    return plan_knows_passes(&structure->plan) && cycle >= 0
               ? cycle - (structure->plan.first_step != 0)
               : -1;
}

int64_t structure_layer_number(const Structure *structure, int64_t cycle, int32_t layer) {
    return structure->plan.basis == BASIS_LAYERS_ONLY && layer != NO_LAYER
               ? cycle - (structure->plan.first_step != 0)
               : layer;
}

double structure_projected_pass(const Structure *structure) {
    const Stacks *stacks = &structure->plan.stacks;
    double projected = stacks->count ? sketch_median(&structure->outside_layers) : NAN;
    for (size_t i = 0; i < stacks->count; i++)
        projected += (double)stacks->items[i].repeats * sketch_median(&structure->stacks[i].wall);
    return projected;
}

// Most of a layer's passes must be slow, so that one hiccup does not single it out.
double structure_layer_slowdown(const Structure *structure, const Stack *stack, size_t layer) {
    const Sketch *own = &structure->layers[layer].wall;
    double usual = sketch_median(&structure->stacks[stack - structure->plan.stacks.items].wall);
    bool stands_out =
        stack->repeats >= 3 && own->count >= 3 && sketch_quantile(own, 0.25) > SLOW_LAYER * usual;
    return stands_out ? or_zero(ratio(sketch_median(own), usual)) : 0;
}

double structure_pass_slowdown(const Structure *structure, const Pass *pass) {
    double slowdown = ratio((double)pass->wall, sketch_median(&structure->pass_wall));
    return structure->pass_wall.count >= 3 && !structure->rows_vary && slowdown > SLOW_PASS
               ? slowdown
               : 0;
}

const Pass *structure_typical_pass(const Structure *structure) {
    double median = sketch_median(&structure->pass_wall);
    const Pass *typical = NULL;
    for (size_t i = 0; i < structure->passes.count; i++) {
        const Pass *pass = &structure->passes.items[i];
        if (pass->phase == PHASE_STEADY &&
            (!typical || fabs((double)pass->wall - median) < fabs((double)typical->wall - median)))
            typical = pass;
    }
    return typical;
}

PartTimes structure_layer_times(const Structure *structure, size_t first_layer, size_t count) {
    PartTimes times = {0};
    for (const LayerStats *layer = structure->layers + first_layer; count > 0; layer++, count--) {
        times.wall += sketch_median(&layer->wall);
        times.gap += sketch_median(&layer->gap);
        for (int op_class = 0; op_class < CLASS_COUNT; op_class++) {
            // A class that most passes lack has a median of 0.
            if (layer->by_class[op_class].count * 2 > layer->wall.count)
                times.by_class[op_class] += sketch_median(&layer->by_class[op_class]);
        }
    }
    return times;
}

PartTimes structure_slot_times(const Structure *structure, size_t first_slot, size_t count) {
    PartTimes times = {0};
    for (const SlotStats *slot = structure->slots + first_slot; count > 0; slot++, count--) {
        if (!slot->op)
            continue;
        times.by_class[slot->op->op_class] += sketch_median(&slot->time);
        times.by_class[CLASS_REORDER] += sketch_median(&slot->reorders);
        times.gap += sketch_median(&slot->gap);
        times.wall +=
            sketch_median(&slot->time) + sketch_median(&slot->reorders) + sketch_median(&slot->gap);
    }
    return times;
}
