#include "analysis/diff/unlogged.h"

static const double STANDARD_ERRORS = 3;
static const double LEAST_SHARE = 0.02; // of the pass

static int by_change(const void *left, const void *right) {
    const double *a = ((const UnloggedClass *)left)->ns;
    const double *b = ((const UnloggedClass *)right)->ns;
    return ORDER(fabs(b[AFTER] - b[BEFORE]), fabs(a[AFTER] - a[BEFORE]));
}

static void confirm_by_run(const UnloggedClasses *classes, const Snapshot *const sides[SIDES],
                           Standard standard) {
    Change changes[WALL_CLASS_COUNT] = {0};
    Change *tested[WALL_CLASS_COUNT];
    for (size_t i = 0; i < classes->count; i++) {
        tested[i] = &changes[i];
        for (int side = BEFORE; side < SIDES; side++) {
            Series series = sides[side]->classes_by_run[classes->items[i].wall_class];
            // A run without a sample of it had less than one, not infinitely less than the others.
            for (size_t run = 0; run < series.count; run++)
                series.values[run] +=
                    sides[side]->sample_period * (double)sides[side]->runs / sides[side]->passes;
            change_add_series(&changes[i], side, &series, series.mean, 1);
            changes[i].steady_calls[side] = 1;
        }
    }
    changes_judge(tested, classes->count, standard);
    for (size_t i = 0; i < classes->count; i++)
        classes->items[i].moved &= verdict_is_change(changes[i].verdict);
}

UnloggedClasses unlogged_compare(const Snapshot *const sides[SIDES], Standard standard) {
    UnloggedClasses classes = {0};
    if (!sides[BEFORE]->sampled || !sides[AFTER]->sampled)
        return classes;
    const Snapshot *before = sides[BEFORE];
    double pass = before->logged / before->passes;
    for (unsigned wall_class = 0; wall_class < WALL_CLASS_COUNT; wall_class++)
        pass += before->by_class[wall_class];
    for (unsigned wall_class = 0; wall_class < WALL_CLASS_COUNT; wall_class++) {
        UnloggedClass row = {.wall_class = wall_class};
        double variance = 0; // a count of samples has its own size as its variance
        for (int side = BEFORE; side < SIDES; side++) {
            row.ns[side] = sides[side]->by_class[wall_class];
            variance += row.ns[side] * sides[side]->sample_period / sides[side]->passes;
        }
        row.moved = fabs(row.ns[AFTER] - row.ns[BEFORE]) >
                    fmax(STANDARD_ERRORS * sqrt(variance),
                         fmax(standard.threshold * row.ns[BEFORE], LEAST_SHARE * pass));
        if (variance > 0)
            ARRAY_PUSH(classes, row);
    }
    if (standard.by_run)
        confirm_by_run(&classes, sides, standard);
    ARRAY_SORT(classes, by_change);
    return classes;
}
