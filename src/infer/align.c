#include "infer/align.h"

// Steps that the plan has nowhere, such as a prefill's rotary embedding, are no sign against it.
enum { FOREIGN_STEPS = 2 };

static int32_t *reach_at(const Aligner *aligner, int edits, int diagonal) {
    return &aligner->reach.items[edits * (edits + 1) / 2 + (diagonal + edits) / 2];
}

static size_t agreement(StepView plan, StepView ahead) {
    size_t most = MIN(plan.count, ahead.count);
    size_t same = view_common(plan, ahead);
    while (same + 1 < most && steps_swapped(plan.items + same, ahead.items + same, 1))
        same += 2 + view_common(view_after(plan, same + 2), view_after(ahead, same + 2));
    return same;
}

// A diagonal counts the pass's extra steps, less the plan's missing ones. Returns the neighbouring
// one from which one more edit gets furthest, and sets `at` to how far, or to -1.
// Marks, barriers and the plan's last step must match: they are where the pass ends.
static int best_edit(const Aligner *aligner, StepView plan, StepView ahead, int edits, int diagonal,
                     int *at) {
    int extra = diagonal > -edits ? *reach_at(aligner, edits - 1, diagonal - 1) : -1;
    int missing = diagonal < edits ? *reach_at(aligner, edits - 1, diagonal + 1) : -1;
    if (extra >= 0 &&
        (extra + diagonal > (int)ahead.count || !ahead.items[extra + diagonal - 1].op))
        extra = -1;
    missing =
        missing >= 0 && missing + 1 < (int)plan.count && plan.items[missing].op ? missing + 1 : -1;
    *at = MAX(extra, missing);
    return extra >= missing ? diagonal - 1 : diagonal + 1;
}

// Returns the number of edits, or -1, and sets `last` to the diagonal on which the plan ends.
static int search(Aligner *aligner, StepView plan, StepView ahead, int most, bool whole,
                  int *last) {
    ARRAY_EXTEND(aligner->reach, (size_t)((most + 1) * (most + 2) / 2));
    for (int edits = 0; edits <= most; edits++) {
        for (int diagonal = edits; diagonal >= -edits; diagonal -= 2) {
            int at = 0;
            if (edits)
                best_edit(aligner, plan, ahead, edits, diagonal, &at);
            size_t same = at < 0 ? 0
                                 : agreement(view_after(plan, (size_t)at),
                                             view_after(ahead, (size_t)at + (size_t)diagonal));
            aligner->work += 1 + (int64_t)same;
            at = *reach_at(aligner, edits, diagonal) = at + (int)same;
            *last = diagonal;
            if (at == (int)plan.count && (!whole || at + diagonal == (int)ahead.count))
                return edits;
        }
    }
    return -1;
}

static void trace_back(Aligner *aligner, StepView plan, StepView ahead, int edits, int diagonal) {
    aligner->matches.count = aligner->missing.count = 0;
    ARRAY_EXTEND(aligner->matches, plan.count + (size_t)diagonal);
    for (; edits >= 0; edits--) {
        int start = 0;
        int from = edits ? best_edit(aligner, plan, ahead, edits, diagonal, &start) : diagonal;
        for (int at = start; at < *reach_at(aligner, edits, diagonal); at++) {
            int32_t *match = &aligner->matches.items[at + diagonal];
            bool swapped = plan.items[at].signature != ahead.items[at + diagonal].signature;
            match[0] = at + swapped;
            if (swapped)
                match[1] = at++;
        }
        if (from < diagonal)
            aligner->matches.items[start + diagonal - 1] = NO_STEP;
        else if (from > diagonal)
            ARRAY_PUSH(aligner->missing, start - 1);
        diagonal = from;
    }
}

// A step that is missing in one place and extra in another has only moved. Returns the others.
static size_t pair_moved_steps(Aligner *aligner, StepView plan, StepView ahead) {
    size_t mismatches = aligner->missing.count;
    for (size_t at = 0; at < aligner->matches.count; at++) {
        if (aligner->matches.items[at] != NO_STEP)
            continue;
        int32_t *moved = NULL;
        FOR_EACH (step, aligner->missing) {
            if (rule_applies(RULE_MOVED_STEPS) && *step != NO_STEP &&
                plan.items[*step].signature == ahead.items[at].signature)
                moved = step;
        }
        if (moved) {
            aligner->matches.items[at] = *moved;
            *moved = NO_STEP;
        }
        mismatches = moved ? mismatches - 1 : mismatches + 1;
    }
    return mismatches;
}

static size_t count_foreign(const Aligner *aligner, StepView plan, StepView ahead) {
    size_t foreign = 0;
    for (size_t at = 0; at < aligner->matches.count; at++) {
        size_t step = aligner->matches.items[at] == NO_STEP ? 0 : plan.count + 1;
        while (step < plan.count && plan.items[step].signature != ahead.items[at].signature)
            step++;
        foreign += step == plan.count;
    }
    return foreign;
}

static Fit align(Aligner *aligner, Plan *plan, StepView ahead, Tolerance tolerance, bool whole) {
    StepView steps = steps_view(&plan->steps);
    int most = tolerance == TOLERATE_SWAPS
                   ? 0
                   : (int)MIN(steps.count / 2 + FOREIGN_STEPS, (size_t)MOST_EDITS);
    int diagonal = 0;
    int edits = search(aligner, steps, ahead, most, whole, &diagonal);
    if (edits < 0)
        return (Fit){0};
    trace_back(aligner, steps, ahead, edits, diagonal);
    size_t mismatches = pair_moved_steps(aligner, steps, ahead);
    size_t allowed = MIN(steps.count / 8, tolerance == TOLERATE_MANY ? SIZE_MAX : FOREIGN_STEPS);
    if (mismatches > allowed && mismatches <= allowed + FOREIGN_STEPS &&
        rule_applies(RULE_FOREIGN_STEPS))
        allowed += count_foreign(aligner, steps, ahead);
    return mismatches <= allowed
               ? (Fit){plan, aligner->matches.count, mismatches, aligner->matches.items}
               : (Fit){0};
}

Fit aligner_fit(Aligner *aligner, Plans *plans, StepView ahead, Tolerance tolerance, bool whole) {
    Fit best = {0};
    FOR_EACH (plan, *plans) {
        size_t same = view_common(steps_view(&plan->steps), ahead);
        aligner->work += (int64_t)same;
        if (same == plan->steps.count && same > best.length && (!whole || same == ahead.count))
            best = (Fit){plan, same, 0, NULL};
    }
    if (best.plan)
        return best;
    FOR_EACH (plan, *plans) {
        Fit fit = align(aligner, plan, ahead, tolerance, whole);
        if (fit.plan && (!best.plan || fit.mismatches < best.mismatches))
            best = fit;
    }
    return best.plan && plans->count > 1 ? align(aligner, best.plan, ahead, tolerance, whole)
                                         : best;
}

void aligner_free(Aligner *aligner) {
    FREE_ALL(aligner->reach.items, aligner->matches.items, aligner->missing.items);
}
