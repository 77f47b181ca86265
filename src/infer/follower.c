#include "infer/follower.h"

// The comparisons that it may make, so that steps that fit nothing still take linear time.
enum { WORK_PER_STEP = 256, WORK_AT_ONCE = 1 << 24 };

// In any order, but not in another rotation.
static bool is_layer(const Plan *plan, const Layer *layer, StepView steps) {
    return steps.count >= layer->length &&
           steps.items[layer->length - 1].signature ==
               plan->steps.items[layer_end(layer) - 1].signature &&
           view_sum(view_part(steps, 0, layer->length)) == layer->kind;
}

bool plan_cuts_stack(const Plan *plan, StepView before, StepView from, size_t length) {
    if (plan->only_layers || !plan->layers.count)
        return false;
    const Layer *first = plan->layers.items;
    const Layer *last = first + plan->layers.count - 1;
    size_t head = plan->steps.count - layer_end(last);
    if (!head)
        return first->first && is_layer(plan, last, view_after(from, length));
    // A head can look like the beginning of one more layer.
    return (head < length && is_layer(plan, last, view_after(from, length - head))) ||
           (!first->first && before.count >= first->length &&
            is_layer(plan, first, view_after(before, before.count - first->length)));
}

static void pass_over(Follower *follower, const Step *step) {
    Steps *passed = &follower->passed;
    if (passed->count == (size_t)2 * LONGEST_PASS) {
        passed->count = LONGEST_PASS;
        memcpy(passed->items, passed->items + LONGEST_PASS, LONGEST_PASS * sizeof(Step));
    }
    ARRAY_PUSH(*passed, *step);
}

Fit follower_next(Follower *follower, StepView ahead) {
    Aligner *aligner = &follower->aligner;
    Fit fit = {0};
    if (aligner->work < WORK_AT_ONCE)
        fit = aligner_fit(aligner, follower->plans, ahead,
                          follower->anchored ? follower->tolerance : TOLERATE_SWAPS, false);
    if (fit.plan && rule_applies(RULE_CUT_STACK) &&
        plan_cuts_stack(fit.plan, steps_view(&follower->passed), ahead, fit.length))
        fit.plan = NULL;
    if (fit.plan) {
        follower->passed.count = 0;
    } else {
        fit = (Fit){.length = 1};
        pass_over(follower, ahead.items);
    }
    follower->anchored = fit.plan || ahead.items->type == STEP_BARRIER;
    aligner->work = MAX(0, aligner->work - WORK_PER_STEP * (int64_t)fit.length);
    return fit;
}

size_t follower_reach(const Follower *follower) {
    size_t longest = 0;
    FOR_EACH (plan, *follower->plans)
        longest = MAX(longest, plan->steps.count);
    return 2 * longest + MOST_EDITS;
}

static uint32_t edge_sum(StepView steps, size_t count, bool end) {
    return view_sum(view_part(steps, end ? steps.count - count : 0, count));
}

// The step at the cut may look different for it.
Plan *plans_find_part(Plans *plans, StepView steps, bool end) {
    for (size_t count = steps.count; count && count + 1 >= steps.count; count--) {
        FOR_EACH (plan, *plans) {
            if (steps.count < plan->steps.count &&
                edge_sum(steps_view(&plan->steps), count, end) == edge_sum(steps, count, end))
                return plan;
        }
    }
    return NULL;
}

void follower_free(Follower *follower) {
    aligner_free(&follower->aligner);
    free(follower->passed.items);
}
