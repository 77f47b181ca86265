#include "analysis/wall.h"

#include "base/stats.h"

static void add_row(Breakdown *breakdown, const Group *group) {
    const Bin *bin = group_first(group);
    double ns = cost_attributed(group->cost);
    const char *product = bin->op            ? source_title(bin->op->source)
                          : bin_library(bin) ? bin->function->kind.product
                                             : NULL;
    if (ns <= 0)
        return;
    ARRAY_PUSH(breakdown->rows,
               (WallRow){bin->wall_class, bin_evidence(bin), bin_name(bin), bin_library(bin),
                         bin->function && bin->function->mode == MODE_OWN_PYTHON, product, ns,
                         ratio(ns, breakdown->ns)});
    breakdown->by_class[bin->wall_class] += ns;
    breakdown->unlogged[bin->wall_class] += ns - (double)group->cost.busy;
}

static void add_causes(Breakdown *breakdown, BinSet bins) {
    FOR_EACH_POINTER (bin, bins) {
        bool within = bin->type == SLICE_SAMPLE_IN_CALL;
        double ns = bin_sampled(bin);
        FunctionMode mode = bin->function && !within && bin->wall_class == WALL_INTERPRETER
                                ? bin->function->mode
                                : MODE_RUN;
        breakdown->asleep += bin->function && !within && function_sleeps(bin->function) ? ns : 0;
        breakdown->named_python += mode == MODE_PYTHON || mode == MODE_OWN_PYTHON ? ns : 0;
        breakdown->own_python += mode == MODE_OWN_PYTHON ? ns : 0;
        if (bin->function && bin->function->mode == MODE_FAULT)
            breakdown->faults += ns;
        else if (bin->function && bin->function->mode == MODE_PREEMPTED)
            *(within ? &breakdown->preempted_within : &breakdown->preempted_between) += ns;
    }
}

static const char *find_module_library(BinSet bins) {
    AutoGroups products =
        group_by(bins, (Filter){.slices = ONLY_SAMPLES_IN_CALLS}, BY(KEY_WALL_CLASS, KEY_PRODUCT));
    const Group *most = NULL;
    FOR_EACH (group, products) {
        if (class_is_product(group_first(group)->wall_class) &&
            (!most || group->cost.weight > most->cost.weight))
            most = group;
    }
    return most ? group_first(most)->function->kind.product : NULL;
}

Breakdown breakdown_new(const Profile *profile, Filter filter) {
    const Bins *bins = &profile->main->bins;
    AutoGroups rows =
        group_by(bins->all, filter, BY(KEY_WALL_CLASS, KEY_EVIDENCE, KEY_NAME, KEY_LIBRARY));
    Breakdown breakdown = {cost_elapsed(rows.all.cost), .gaps = (double)rows.all.cost.gap,
                           .unknown = rows.all.cost.unknown};
    groups_rank(&rows);
    FOR_EACH (row, rows)
        add_row(&breakdown, row);
    add_causes(&breakdown, rows.all.bins);
    breakdown.module_library = find_module_library(rows.all.bins);
    for (size_t i = 0; i < bins->parts.count; i++)
        breakdown.samples += filter_keeps_part(filter, bins->parts.items[i])
                                 ? (double)bins->parts.items[i]->samples.count
                                 : 0;
    return breakdown;
}

void breakdown_free(Breakdown *breakdown) {
    free(breakdown->rows.items);
}

const WallRow *breakdown_top_row(const Breakdown *breakdown, unsigned wall_class, bool unlogged) {
    FOR_EACH (row, breakdown->rows) {
        if (row->wall_class == wall_class && !(unlogged && row->source == FROM_LOG))
            return row;
    }
    return NULL;
}

static int by_sum(const void *left, const void *right) {
    const WallSum *a = left;
    const WallSum *b = right;
    int order = ORDER(or_zero(b->per_pass), or_zero(a->per_pass));
    order = order ? order : ORDER(b->ns, a->ns);
    return order ? order : strcmp(wall_class_name(a->wall_class), wall_class_name(b->wall_class));
}

static void add_sums(Wall *wall) {
    for (unsigned wall_class = 0; wall_class < WALL_CLASS_COUNT; wall_class++) {
        double ns = wall->all.by_class[wall_class];
        double in_pattern =
            wall->pattern && wall_class != WALL_IDLE ? wall->in_pattern.by_class[wall_class] : NAN;
        const Breakdown *shown = in_pattern > 0 ? &wall->in_pattern : &wall->all;
        double unlogged = shown->unlogged[wall_class] / shown->by_class[wall_class];
        if (shown->by_class[wall_class] > 0)
            ARRAY_PUSH(
                wall->sums,
                (WallSum){wall_class, ns, ratio(ns, wall->all.ns),
                          wall->pattern ? in_pattern / (double)wall->pattern->pass_wall.count : NAN,
                          ratio(in_pattern, wall->in_pattern.ns),
                          breakdown_top_row(shown, wall_class, false),
                          unlogged < 0.05   ? KNOWN_FROM_LOG
                          : unlogged > 0.95 ? KNOWN_FROM_SAMPLES
                                            : KNOWN_FROM_BOTH});
    }
    ARRAY_SORT(wall->sums, by_sum);
}

static void add_parts(Wall *wall) {
    AutoGroups parts =
        group_by(wall->structure->bins.all, (Filter){.scope = wall->scope}, BY(KEY_SHARE_OF_RUN));
    groups_rank(&parts);
    FOR_EACH (part, parts) {
        const Bin *bin = group_first(part);
        AutoGroups classes = group_by(part->bins, (Filter){0}, BY(KEY_WALL_CLASS));
        double ns = cost_elapsed(part->cost);
        double passes = bin_pattern(bin) ? group_segments(part) : NAN;
        groups_rank(&classes);
        wall->passes += bin->part->segment.phase == PHASE_PARTIAL ? 0 : or_zero(passes);
        if (ns > 0)
            ARRAY_PUSH(wall->parts,
                       (WallPart){bin->part->segment.measured ? bin_pattern(bin) : NULL,
                                  bin_run_phase(bin), passes, ns, ratio(ns, wall->all.ns),
                                  group_first(classes.items)->wall_class});
    }
}

Wall wall_new(const Profile *profile, bool whole) {
    const Structure *structure = profile->main;
    const Recording *recording = stream_recording(structure->stream);
    Wall wall = {structure, recording_has_samples(recording) ? recording : NULL,
                 whole ? SCOPE_ALL : structure_scope(structure, SCOPE_AFTER_WARM_UP),
                 .pattern = whole ? NULL : structure->busiest};
    wall.all = breakdown_new(profile, (Filter){.scope = wall.scope});
    wall.ns = structure_has_clock(structure) ? wall.all.ns : NAN;
    wall.seen = whole ? 1 - ratio(wall.all.unknown, wall.ns) : profile_seen_share(profile);
    if (wall.recording)
        wall.work = breakdown_new(
            profile, (Filter){.scope = whole ? SCOPE_ALL : structure_scope(structure, SCOPE_WORK)});
    if (wall.pattern)
        wall.in_pattern = breakdown_new(profile, pattern_filter(wall.pattern));
    add_sums(&wall);
    add_parts(&wall);
    wall.passes = structure_knows_passes(structure) && !whole ? wall.passes : NAN;
    return wall;
}

void wall_free(Wall *wall) {
    breakdown_free(&wall->all);
    breakdown_free(&wall->work);
    breakdown_free(&wall->in_pattern);
    FREE_ALL(wall->sums.items, wall->parts.items);
}

WallSum wall_rest(const Wall *wall, size_t first) {
    WallSum rest = {.wall_class = WALL_UNKNOWN};
    for (const WallSum *sum = wall->sums.items + first; sum != ARRAY_END(wall->sums); sum++) {
        rest.ns += sum->ns;
        rest.share += sum->share;
        rest.per_pass += or_zero(sum->per_pass);
        rest.pass_share += or_zero(sum->pass_share);
    }
    return rest;
}
