#include "profile/pattern.h"

#include "base/stats.h"
#include "profile/profile.h"

static const double SLOW_LAYER = 1.25;

// A layer with this many times the FLOPs of its stack's mean has reason to be slow.
static const double MORE_WORK = 1.1;

Pattern pattern_new(const Outline *outline) {
    return (Pattern){.outline = outline,
                     .stacks = alloc_zeroed(outline->stacks.count, sizeof(LayerStats)),
                     .layers = alloc_zeroed(outline->layers.count, sizeof(LayerStats)),
                     .slots = alloc_zeroed(outline->slots.count, sizeof(SlotStats))};
}

static void sum_stacks(Pattern *pattern) {
    for (size_t i = 0; i < pattern->outline->layers.count; i++) {
        const LayerStats *layer = &pattern->layers[i];
        LayerStats *stack = &pattern->stacks[pattern->outline->layers.items[i]];
        sketch_merge(&pattern->layer_wall, &layer->wall);
        sketch_merge(&stack->wall, &layer->wall);
        sketch_merge(&stack->gap, &layer->gap);
        stack->flops += layer->flops;
        for (int op_class = 0; op_class < CLASS_COUNT; op_class++)
            sketch_merge(&stack->by_class[op_class], &layer->by_class[op_class]);
    }
}

static void describe_slots(Pattern *pattern, const Structure *structure) {
    for (SlotStats *slot = pattern->slots; slot < pattern->slots + pattern->outline->slots.count;
         slot++)
        slot->op_class =
            slot->op ? signature_class(structure->profile->signatures, slot->op) : CLASS_OTHER;
    AutoGroups gaps =
        group_by(structure->bins.all, (Filter){SCOPE_MEASURED, pattern, .slices = ONLY_SAMPLES},
                 BY(KEY_SLOT));
    FOR_EACH (gap, gaps) {
        if (group_first(gap)->slot != NO_SLOT)
            pattern->slots[group_first(gap)->slot].in_gap = bins_mix(gap->bins, (Filter){0});
    }
}

static double projected_pass(const Pattern *pattern) {
    const Outline *outline = pattern->outline;
    double projected = outline->stacks.count ? sketch_median(&pattern->outside_layers) : NAN;
    for (size_t i = 0; i < outline->stacks.count; i++)
        projected +=
            (double)outline->stacks.items[i].layers * sketch_median(&pattern->stacks[i].wall);
    return projected;
}

static void set_figures(Pattern *pattern, const Structure *structure) {
    PatternFigures *figures = &pattern->figures;
    const Sketch *walls = &pattern->pass_wall;
    *figures = (PatternFigures)UNKNOWN_FIGURES;
    figures->share = ratio((double)pattern->logged.ns, (double)structure->stream->logged.ns);
    figures->layer_wall = structure_wall(structure, sketch_median(&pattern->layer_wall));
    figures->layer_busy = sketch_median(&pattern->layer_busy);
    if (!pattern_knows_passes(pattern))
        return;
    figures->passes = (double)pattern->passes;
    figures->layers = (double)pattern->outline->layers.count;
    figures->busy = sketch_median(&pattern->pass_busy);
    figures->projected = projected_pass(pattern);
    if (!structure->timed)
        return;
    figures->mean = ratio((double)walls->total, (double)walls->count);
    figures->median = sketch_median(walls);
    figures->p90 = sketch_quantile(walls, 0.9);
    figures->p99 = sketch_quantile(walls, 0.99);
    figures->max = sketch_quantile(walls, 1);
}

void pattern_finish(Pattern *pattern, const Structure *structure) {
    pattern->timed = structure->timed;
    latency_finish(&pattern->latency);
    sum_stacks(pattern);
    describe_slots(pattern, structure);
    set_figures(pattern, structure);
    if (structure_has_spans(structure))
        pattern->modules = module_tree_new(structure, pattern);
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

void pattern_free(Pattern *pattern) {
    Sketch *own[] = {&pattern->pass_wall, &pattern->pass_busy, &pattern->outside_layers,
                     &pattern->layer_busy, &pattern->layer_wall};
    for (size_t i = 0; i < COUNT_OF(own); i++)
        sketch_free(own[i]);
    free_layers(pattern->stacks, pattern->outline->stacks.count);
    free_layers(pattern->layers, pattern->outline->layers.count);
    for (SlotStats *slot = pattern->slots; slot < pattern->slots + pattern->outline->slots.count;
         slot++) {
        sketch_free(&slot->time);
        sketch_free(&slot->reorders);
        sketch_free(&slot->gap);
    }
    FREE_ALL(pattern->slots, pattern->modules.rows.items);
    latency_free(&pattern->latency);
}

int pattern_slowest_layer(const Pattern *pattern) {
    int slowest = NO_LAYER;
    double longest = 0;
    for (size_t layer = 0; pattern_knows_passes(pattern) && layer < pattern->outline->layers.count;
         layer++) {
        double median = sketch_median(&pattern->layers[layer].wall);
        slowest = median > longest ? (int)layer : slowest;
        longest = fmax(longest, median);
    }
    return slowest;
}

double pattern_share(const Pattern *pattern, double ns) {
    return pattern_knows_passes(pattern) ? ratio(ns, sketch_median(&pattern->pass_wall)) : NAN;
}

double pattern_slot_share(const Pattern *pattern, size_t slot) {
    int32_t stack = pattern->outline->slots.items[slot].stack;
    return ratio(
        sketch_median(&pattern->slots[slot].time),
        sketch_median(stack == NO_STACK ? &pattern->pass_wall : &pattern->stacks[stack].wall));
}

double pattern_layer_ratio(const Pattern *pattern, size_t layer) {
    return ratio(sketch_median(&pattern->layers[layer].wall),
                 sketch_median(&pattern->stacks[pattern->outline->layers.items[layer]].wall));
}

// Most of a layer's passes must be slow, so that one hiccup does not single it out.
double pattern_layer_slowdown(const Pattern *pattern, size_t layer) {
    const Sketch *own = &pattern->layers[layer].wall;
    size_t stack = pattern->outline->layers.items[layer];
    double usual = sketch_median(&pattern->stacks[stack].wall);
    double own_flops = ratio(pattern->layers[layer].flops, (double)own->count);
    double usual_flops =
        ratio(pattern->stacks[stack].flops, (double)pattern->stacks[stack].wall.count);
    bool stands_out = pattern->outline->stacks.items[stack].layers >= 3 && own->count >= 3 &&
                      own_flops <= MORE_WORK * usual_flops &&
                      sketch_quantile(own, 0.25) > SLOW_LAYER * usual;
    return stands_out ? or_zero(pattern_layer_ratio(pattern, layer)) : 0;
}

static PartTimes with_wall(const Pattern *pattern, PartTimes times) {
    times.wall = pattern->timed ? times.time : NAN;
    times.gap = pattern->timed ? times.gap : NAN;
    return times;
}

static void add_layer_times(PartTimes *times, const LayerStats *layer) {
    times->time += sketch_median(&layer->wall);
    times->gap += sketch_median(&layer->gap);
    for (int op_class = 0; op_class < CLASS_COUNT; op_class++) {
        // A class that most passes lack has a median of 0.
        if (layer->by_class[op_class].count * 2 > layer->wall.count)
            times->by_class[op_class] += sketch_median(&layer->by_class[op_class]);
    }
}

PartTimes pattern_layer_times(const Pattern *pattern, size_t layer) {
    PartTimes times = {0};
    add_layer_times(&times, &pattern->layers[layer]);
    return with_wall(pattern, times);
}

PartTimes pattern_stack_times(const Pattern *pattern, size_t stack) {
    PartTimes times = {0};
    for (size_t layer = 0; layer < pattern->outline->layers.count; layer++) {
        if (pattern->outline->layers.items[layer] == stack)
            add_layer_times(&times, &pattern->layers[layer]);
    }
    return with_wall(pattern, times);
}

PartTimes pattern_slot_times(const Pattern *pattern, size_t first_slot, size_t count) {
    PartTimes times = {0};
    for (size_t index = first_slot; index < first_slot + count; index++) {
        const SlotStats *slot = &pattern->slots[index];
        if (!slot->op)
            continue;
        times.by_class[slot->op_class] += sketch_median(&slot->time);
        times.by_class[CLASS_REORDER] += sketch_median(&slot->reorders);
        times.gap += sketch_median(&slot->gap);
        times.time +=
            sketch_median(&slot->time) + sketch_median(&slot->reorders) + sketch_median(&slot->gap);
    }
    return with_wall(pattern, times);
}
