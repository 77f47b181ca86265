#include "analysis/diff/causes.h"

// Of the whole change.
static const double LARGE_PART = 0.15;

static Cause cause_of_change(const Diff *diff, const Change *change) {
    return (Cause){.ns = or_zero(diff_steady_time(diff, change, AFTER)) -
                         or_zero(diff_steady_time(diff, change, BEFORE)),
                   .relative = change_relative(change),
                   .calls = {NAN, NAN},
                   .weight = change_of(change),
                   .proven = verdict_is_change(change->verdict)};
}

static int by_weight(const void *a, const void *b) {
    return ORDER(fabs(((const Cause *)b)->weight), fabs(((const Cause *)a)->weight));
}

Causes causes_find(const Diff *diff, bool whole_changed) {
    AUTO_FREE ARRAY(Cause) all = {0};
    FOR_EACH (row, diff->rows) {
        Cause cause = cause_of_change(diff, &row->change);
        cause.row = row;
        for (int side = BEFORE; diff->per_pass && side < SIDES; side++)
            cause.calls[side] = row->change.steady_calls[side] / diff->sides[side]->passes;
        if (row->change.steady_calls[BEFORE] + row->change.steady_calls[AFTER] > 0)
            ARRAY_PUSH(all, cause);
    }
    FOR_EACH (unlogged, diff->classes) {
        double ns = unlogged->ns[AFTER] - unlogged->ns[BEFORE];
        double relative = ratio(ns, unlogged->ns[BEFORE]);
        ARRAY_PUSH(all, (Cause){NULL, unlogged, ns, relative, {NAN, NAN}, ns, unlogged->moved});
    }
    if (!diff->classes.count && diff_has_wall(diff))
        ARRAY_PUSH(all, cause_of_change(diff, &diff->unlogged));
    ARRAY_SORT(all, by_weight);
    Causes causes = {0};
    for (size_t i = 0; i < all.count && causes.count < MOST_CAUSES; i++) {
        const Cause *cause = &all.items[i];
        // Unlogged time has no test, and it must show when work moves out of the log or into it.
        double part = cause->weight / change_of(diff_whole(diff));
        if (cause->proven ||
            (whole_changed && (cause->row || cause->unlogged ? part : fabs(part)) >= LARGE_PART))
            causes.items[causes.count++] = *cause;
    }
    return causes;
}
