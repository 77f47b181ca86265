#include "profile/groups.h"

#include "base/stats.h"
#include "profile/structure.h"

bool filter_keeps_part(Filter filter, const Part *part) {
    const Segment *segment = &part->segment;
    const bool in_scope[] = {[SCOPE_ALL] = true,
                             [SCOPE_AFTER_WARM_UP] = segment->after_warm_up,
                             [SCOPE_WORK] =
                                 segment->steady || (segment->measured && segment->after_warm_up),
                             [SCOPE_STEADY] = segment->steady,
                             [SCOPE_MEASURED] = segment->measured};
    return in_scope[filter.scope] && (!filter.part || filter.part == part) &&
           (!filter.pattern ||
            (segment->pattern != NO_PATTERN &&
             part->structure->patterns.items[segment->pattern].kind == filter.pattern->kind));
}

static bool keeps(Filter filter, const Bin *bin) {
    static const SliceType types[] = {[ONLY_CALLS] = SLICE_CALL,
                                      [ONLY_SAMPLES] = SLICE_SAMPLE,
                                      [ONLY_SAMPLES_IN_CALLS] = SLICE_SAMPLE_IN_CALL};
    return (filter.slices == ANY_SLICES || bin->type == types[filter.slices]) &&
           filter_keeps_part(filter, bin->part);
}

static void add_cost(Cost *sum, const Cost *more) {
    sum->calls += more->calls;
    sum->logged += more->logged;
    sum->busy += more->busy;
    sum->gap += more->gap;
    sum->spans += more->spans;
    sum->samples += more->samples;
    sum->weight += more->weight;
    sum->sampled += more->sampled;
    sum->unknown += more->unknown;
}

static Slice values_of(const Bin *bin, const KeyList *by, uintptr_t values[KEY_COUNT]) {
    for (size_t key = 0; key < by->count; key++)
        values[key] = key_value(bin, by->keys[key]);
    return (Slice){(const char *)values, by->count * sizeof *values};
}

Groups group_by(BinSet bins, Filter filter, const KeyList *by) {
    Groups groups = {.by = *by};
    AUTO_FREE uint32_t *homes = alloc_zeroed(bins.count, sizeof *homes);
    for (size_t i = 0; i < bins.count; i++) {
        homes[i] = NOT_INTERNED;
        if (!keeps(filter, bins.items[i]))
            continue;
        uintptr_t values[KEY_COUNT];
        homes[i] = interner_add(&groups.ids, values_of(bins.items[i], by, values));
        ARRAY_EXTEND(groups, homes[i] + 1);
        groups.items[homes[i]].bins.capacity++;
    }
    BinSet *all = &groups.all.bins;
    all->items = alloc_zeroed(bins.count, sizeof(Bin *));
    for (size_t id = 0; id < groups.count; id++) {
        groups.items[id].bins.items = all->items + all->count;
        all->count += groups.items[id].bins.capacity;
    }
    for (size_t i = 0; i < bins.count; i++) {
        if (homes[i] == NOT_INTERNED)
            continue;
        Group *group = &groups.items[homes[i]];
        group->bins.items[group->bins.count++] = bins.items[i];
        add_cost(&group->cost, &bins.items[i]->cost);
        add_cost(&groups.all.cost, &bins.items[i]->cost);
    }
    return groups;
}

const Group *groups_find(const Groups *groups, const Bin *bin) {
    uintptr_t values[KEY_COUNT];
    uint32_t id = interner_find(&groups->ids, values_of(bin, &groups->by, values));
    return id == NOT_INTERNED ? NULL : &groups->items[id];
}

void groups_free(Groups *groups) {
    free(groups->items);
    interner_free(&groups->ids);
    free(groups->all.bins.items);
}

static int by_time(const void *left, const void *right) {
    const Group *a = left;
    const Group *b = right;
    int order = ORDER(cost_attributed(b->cost), cost_attributed(a->cost));
    order = order ? order : ORDER(b->cost.weight, a->cost.weight);
    return order ? order : ORDER(a->bins.items, b->bins.items);
}

void groups_rank(Groups *groups) {
    ARRAY_SORT(*groups, by_time);
}

double group_segments(const Group *group) {
    AutoGroups parts = group_by(group->bins, (Filter){0}, BY(KEY_PART));
    double segments = 0;
    FOR_EACH (part, parts)
        segments += (double)group_first(part)->part->segments;
    return segments;
}

Cost bins_cost(BinSet bins, Filter filter) {
    Cost sum = {0};
    for (size_t i = 0; i < bins.count; i++) {
        if (keeps(filter, bins.items[i]))
            add_cost(&sum, &bins.items[i]->cost);
    }
    return sum;
}

Sketch bins_durations(BinSet bins) {
    Sketch durations = {0};
    for (size_t i = 0; i < bins.count; i++)
        sketch_merge(&durations, &bins.items[i]->durations);
    return durations;
}

const Bin *bins_top_op(BinSet bins) {
    AutoGroups ops = group_by(bins, (Filter){.slices = ONLY_CALLS}, BY(KEY_SIGNATURE));
    groups_rank(&ops);
    size_t rank = 0;
    while (rank < ops.count && group_first(&ops.items[rank])->op->is.helper)
        rank++;
    const Bin *top = NULL;
    BinSet own = ops.count ? ops.items[rank % ops.count].bins : (BinSet){0};
    for (size_t i = 0; i < own.count; i++)
        top = !top || own.items[i]->cost.busy > top->cost.busy ? own.items[i] : top;
    return top;
}

static int by_samples(const void *left, const void *right) {
    const Group *a = left;
    const Group *b = right;
    return a->cost.weight != b->cost.weight ? ORDER(b->cost.weight, a->cost.weight)
                                            : ORDER(a->bins.items, b->bins.items);
}

SampleMix bins_mix(BinSet bins, Filter filter) {
    AutoGroups classes = group_by(bins, filter, BY(KEY_WALL_CLASS));
    SampleMix mix = {.samples = classes.all.cost.samples, .ns = cost_of_samples(classes.all.cost)};
    ARRAY_SORT(classes, by_samples);
    for (const Group *group = classes.items;
         group != ARRAY_END(classes) && mix.count < CLASSES_IN_MIX && group->cost.samples &&
         cost_of_samples(group->cost) * 10 >= mix.ns;
         group++) {
        mix.classes[mix.count] = group_first(group)->wall_class;
        mix.shares[mix.count++] = cost_of_samples(group->cost) / mix.ns;
    }
    AutoGroups functions =
        group_by(mix.count ? classes.items->bins : (BinSet){0}, (Filter){0}, BY(KEY_NAME));
    ARRAY_SORT(functions, by_samples);
    if (functions.count && cost_of_samples(functions.items->cost) * 3 >= mix.ns * 2)
        mix.function = bin_name(group_first(functions.items));
    return mix;
}
