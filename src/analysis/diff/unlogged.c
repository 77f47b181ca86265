#include "analysis/diff/unlogged.h"

#include "base/stats.h"

static const double STANDARD_ERRORS = 3;
static const double LEAST_SHARE = 0.02; // of the pass

static int by_change(const void *left, const void *right) {
    const double *a = ((const UnloggedClass *)left)->ns;
    const double *b = ((const UnloggedClass *)right)->ns;
    return ORDER(fabs(b[AFTER] - b[BEFORE]), fabs(a[AFTER] - a[BEFORE]));
}

UnloggedClasses unlogged_compare(const Profile *const sides[SIDES], double threshold) {
    UnloggedClasses classes = {0};
    if (!sides[BEFORE]->sampled || !sides[AFTER]->sampled)
        return classes;
    const Profile *before = sides[BEFORE];
    double pass = before->logged / before->passes;
    for (unsigned wall_class = 0; wall_class < WALL_CLASS_COUNT; wall_class++)
        pass += before->by_class[wall_class];
    for (unsigned wall_class = 0; wall_class < WALL_CLASS_COUNT; wall_class++) {
        UnloggedClass row = {.wall_class = wall_class};
        double variance = 0; // a count of samples has its own size as its variance
        for (int side = BEFORE; side < SIDES; side++) {
            row.ns[side] = sides[side]->by_class[wall_class];
            variance += row.ns[side] * SAMPLE_PERIOD_NS / sides[side]->passes;
        }
        row.moved = fabs(row.ns[AFTER] - row.ns[BEFORE]) >
                    fmax(STANDARD_ERRORS * sqrt(variance),
                         fmax(threshold * row.ns[BEFORE], LEAST_SHARE * pass));
        if (variance > 0)
            ARRAY_PUSH(classes, row);
    }
    ARRAY_SORT(classes, by_change);
    return classes;
}
