// Steps repeat at many levels: projections, layers, passes, requests. The shortest unit that proves
// to be a pass is one. Failing any, it is the unit that shortens the description most.
#include "infer/learn.h"

#include <math.h>

#include "base/interner.h"
#include "infer/anatomy.h"
#include "infer/depth.h"
#include "infer/rotation.h"

// A unit without proof must save this share of the sample's steps. Chance saves less.
static const double LEAST_SAVING = 1.0 / 16;

// "Mostly", as a share of steps.
static const double MOST = 0.75;

// Steps that no plan explains.
typedef struct {
    size_t first;
    size_t end;
    const Plan *next; // of the pass right after them, or NULL
    bool after_pass;
} Gap;

typedef struct {
    StepView sample;
    bool cut_start;
    size_t layers_hint;
    Plans *plans;
    size_t lead;
    size_t first_recurring; // the steps before it come only once: they are set-up
    ARRAY(Gap) gaps;
    size_t unexplained;
    double fewest_channels; // of a convolution in the gaps
    Repeats repeats;        // in the gaps
    ARRAY(Unit) units;      // of those
} Learner;

static StepView gap_steps(const Learner *learner, const Gap *gap) {
    return view_part(learner->sample, gap->first, gap->end - gap->first);
}

static void close_gap(Learner *learner, Gap gap) {
    StepView view = learner->sample;
    bool at_start = gap.first == 0 && learner->cut_start;
    bool at_end = gap.end == view.count || view.items[gap.end].type == STEP_BARRIER;
    if (gap.first < gap.end &&
        !((at_start || at_end) &&
          plans_find_part(learner->plans, gap_steps(learner, &gap), at_start)))
        ARRAY_PUSH(learner->gaps, gap);
}

static void find_gaps(Learner *learner, Tolerance tolerance) {
    StepView view = learner->sample;
    AUTO(follower_free)
    Follower follower = {
        .plans = learner->plans, .tolerance = tolerance, .anchored = !learner->cut_start};
    Gap gap = {.first = learner->lead};
    learner->gaps.count = 0;
    for (gap.end = gap.first; gap.end < view.count;) {
        Fit fit = follower_next(&follower, view_after(view, gap.end));
        size_t next = gap.end + fit.length;
        if (fit.plan || view.items[gap.end].type == STEP_BARRIER) {
            gap.next = fit.plan;
            close_gap(learner, gap);
            gap = (Gap){.first = next, .after_pass = fit.plan != NULL};
        }
        gap.end = next;
    }
    close_gap(learner, gap);
}

static void find_repeats(Learner *learner, Tolerance tolerance) {
    find_gaps(learner, tolerance);
    learner->repeats.count = learner->units.count = learner->unexplained = 0;
    learner->fewest_channels = INFINITY;
    FOR_EACH (gap, learner->gaps) {
        repeats_find(learner->sample, gap->first, gap->end, &learner->repeats);
        learner->unexplained += gap->end - gap->first;
        for (size_t at = gap->first; at < gap->end; at++) {
            const Op *op = learner->sample.items[at].op;
            if (op && op->problem.channels > 0)
                learner->fewest_channels = fmin(learner->fewest_channels, op->problem.channels);
        }
    }
    repeats_sort(&learner->repeats);
    FOR_EACH (repeat, learner->repeats) {
        if (!learner->units.count || repeat->unit != repeat[-1].unit)
            ARRAY_PUSH(learner->units, (Unit){learner->sample, repeat, 0, learner->cut_start});
        ARRAY_END(learner->units)[-1].count++;
    }
}

static size_t unit_saving(const Unit *unit) {
    size_t saving = 0;
    for (size_t i = 0; i < unit->count; i++)
        saving += repeat_saving(&unit->repeats[i]) + unit->repeats->period;
    return saving - unit->repeats->period;
}

static bool covers_most(const Learner *learner, const Unit *unit) {
    return (double)(unit_saving(unit) + 2 * unit->repeats->period) >=
           MOST * (double)learner->unexplained;
}

static bool outgrows_layer(StepView steps) {
    AUTO(interner_free) Interner seen = {0};
    for (size_t at = 0; at < steps.count && interner_count(&seen) <= MOST_LAYER_OPS; at++)
        interner_add(&seen, KEY_OF(steps.items[at].signature));
    return interner_count(&seen) > MOST_LAYER_OPS;
}

static bool is_mostly_layers(const Plan *plan) {
    size_t within = 0;
    FOR_EACH (layer, plan->layers)
        within += layer->length;
    return (double)within >= MOST * (double)plan->steps.count;
}

// The cells of a CNN can have repeats of their own, but those are of convolutions alone.
static bool has_dense_layers(const Plan *plan) {
    bool dense = plan->outline.transformer;
    for (size_t at = 0; at < plan->steps.count; at++)
        dense |= plan->placements[at].layer != NO_LAYER && step_linear(&plan->steps.items[at]);
    return dense;
}

// No layer is so large, reads the model's input, or holds a stack of layers and more.
static bool is_whole_model(const Learner *learner, const Plan *plan) {
    StepView steps = steps_view(&plan->steps);
    size_t stem = anatomy_stem(steps);
    return (rule_applies(RULE_TOO_LARGE) && outgrows_layer(steps)) ||
           (rule_applies(RULE_STEM) && stem < steps.count && steps.count > 2 &&
            steps.items[stem].op->problem.channels == learner->fewest_channels) ||
           (rule_applies(RULE_HOLDS_LAYERS) && has_dense_layers(plan) &&
            (!plan->only_layers || plan->outline.purpose == PURPOSE_TRAINING) &&
            is_mostly_layers(plan));
}

// Its output cannot be its own next input, so its repeats are passes and not layers.
static bool cannot_stack(StepView steps) {
    return rule_applies(RULE_OPEN_UNIT) && !is_transformer_block(anatomy_traits(steps)) &&
           !anatomy_is_closed(steps);
}

// For the unit that explains most, weaker signs will do.
static bool is_no_layer(const Learner *learner, const Plan *plan) {
    StepView steps = steps_view(&plan->steps);
    size_t deep_stacks = 0;
    FOR_EACH (stack, plan->outline.stacks)
        deep_stacks += stack->layers > 1;
    return is_whole_model(learner, plan) || plan->outline.purpose == PURPOSE_TRAINING ||
           (is_mostly_layers(plan) && (!plan->only_layers || deep_stacks > 1)) ||
           cannot_stack(steps);
}

static Plan plan_of(StepView steps, Basis basis) {
    return plan_new(steps, layers_find(steps), basis);
}

static bool has_product(StepView steps) {
    FOR_EACH (step, steps) {
        if (step_is_product(step))
            return true;
    }
    return false;
}

// Beside products, such steps are set-up or noise.
static bool is_no_model(StepView steps) {
    bool has_class = false;
    FOR_EACH (step, steps)
        has_class |= step_class(step) != CLASS_OTHER;
    return (!has_class && rule_applies(RULE_NO_MODEL)) ||
           (steps.count == 1 && anatomy_is_trivial(steps.items));
}

// Keeps the plan if `wanted`, and else frees it.
static bool keep_plan(Learner *learner, Plan plan, bool wanted) {
    wanted = wanted && plan.steps.count <= LONGEST_PASS &&
             (has_product(steps_view(&plan.steps)) || !has_product(learner->sample) ||
              !is_no_model(steps_view(&plan.steps)));
    FOR_EACH (other, *learner->plans)
        wanted &= other->outline.signature != plan.outline.signature;
    if (wanted)
        ARRAY_PUSH(*learner->plans, plan);
    else
        plan_free(&plan);
    return wanted;
}

// Takes the unit for a pass if `qualifies` says so, and two such passes cut no stack.
static bool learn_unit(Learner *learner, const Unit *unit,
                       bool (*qualifies)(const Learner *, const Plan *)) {
    StepView view = unit->view;
    const Repeat *repeat = unit->repeats;
    Edge edge = unit->cut_start && repeat->start == 0       ? EDGE_CUT
                : repeat->start == learner->first_recurring ? EDGE_PROGRAM
                                                            : EDGE_INNER;
    for (size_t i = 1; i < unit->count && edge != EDGE_PROGRAM; i++) {
        if (repeat_saving(&unit->repeats[i]) > repeat_saving(repeat) || edge == EDGE_CUT) {
            repeat = &unit->repeats[i];
            edge = EDGE_INNER;
        }
    }
    bool guessed = false;
    size_t start = rotation_find(view, repeat, edge, &guessed);
    Plan plan = plan_of(view_part(view, start, repeat->period), BASIS_REPETITION);
    plan.outline.start_guessed = guessed;
    size_t passes = 0;
    size_t cutting = 0;
    for (size_t at = start; at + repeat->period <= repeat->end; at += repeat->period) {
        passes++;
        cutting +=
            plan_cuts_stack(&plan, view_part(view, 0, at), view_after(view, at), repeat->period);
    }
    return keep_plan(learner, plan,
                     (!cutting || passes - cutting > 1) && qualifies(learner, &plan));
}

static bool learn_depth(Learner *learner, const Unit *unit, Depth depth) {
    size_t period = unit->repeats->period;
    if (depth.start + depth.units * period > unit->view.count ||
        depth.units * period > LONGEST_PASS)
        return false;
    StepView steps = view_part(unit->view, depth.start, depth.units * period);
    if (view_sum(steps) != unit->repeats->unit * (uint32_t)depth.units)
        return false;
    // Attention alone shows passes, but not where its layers end.
    bool only_attention = period == 1 && steps.items->type == STEP_ATTENTION;
    Plan plan =
        plan_new(steps, only_attention ? (Layers){0} : layers_of_units(steps, period), depth.basis);
    plan.outline.start_guessed = depth.start_guessed;
    if (unit->cut_start && unit->repeats->start < period && depth.start < unit->repeats->end)
        learner->lead = depth.start;
    return keep_plan(learner, plan, !only_attention || depth.basis == BASIS_LENGTHS);
}

// The depth that the user gave, in units; 0 when it is no whole number of them.
static size_t hinted_units(const Learner *learner, const Unit *unit) {
    size_t period = unit->repeats->period;
    StepView steps = view_part(unit->view, unit_start(unit, unit->repeats), period);
    if (cannot_stack(steps))
        return 0;
    Layers layers = layers_of_units(steps, period);
    free(layers.items);
    return learner->layers_hint % layers.count ? 0 : learner->layers_hint / layers.count;
}

// A hint settles what the evidence leaves open: several passes may have had each length.
static Depth apply_hint(const Learner *learner, const Unit *unit, Depth depth) {
    size_t units = hinted_units(learner, unit);
    if (!units || depth.basis == BASIS_ADDRESSES || depth.basis == BASIS_SINGLE)
        return depth;
    if (depth.basis == BASIS_LENGTHS)
        return depth.units > units && depth.units % units == 0
                   ? (Depth){BASIS_HINT, units, depth.start, false}
                   : depth;
    return (Depth){BASIS_HINT, units, unit_start(unit, unit->repeats),
                   unit->cut_start && unit->repeats->start > 0};
}

// Whether the hint divides a stack that is most of the work, so that what encloses it is a request.
static bool hint_divides(const Learner *learner, const Unit *unit) {
    size_t units = hinted_units(learner, unit);
    size_t repeated =
        (unit->repeats->end - unit_start(unit, unit->repeats)) / unit->repeats->period;
    return units && repeated > units && repeated % units == 0 && covers_most(learner, unit);
}

static bool learn_proven(Learner *learner) {
    FOR_EACH (unit, learner->units) {
        size_t period = unit->repeats->period;
        if (period > 2 && learn_unit(learner, unit, is_whole_model))
            return true;
        const Step *first = &unit->view.items[unit->repeats->start];
        if (period == 1 && first->type == STEP_OP && step_is_product(first))
            continue;
        Depth depth = depth_from_evidence(unit);
        if (learner->layers_hint && (depth.basis == BASIS_LENGTHS || hint_divides(learner, unit)))
            depth = apply_hint(learner, unit, depth);
        if (basis_knows_passes(depth.basis) && depth.basis != BASIS_SINGLE &&
            learn_depth(learner, unit, depth))
            return true;
    }
    return false;
}

// Before a decoder's steps comes one that differs, but has as many layers: a prefill, or a first
// step that also projects an encoder's output. The layers before that one are the encoder.
static bool learn_opening(Learner *learner, const Gap *gap) {
    Plan decoder = *gap->next;
    StepView steps = gap_steps(learner, gap);
    StepView after = view_part(learner->sample, gap->end, decoder.steps.count);
    if (!decoder.layers.count || gap->end + after.count > learner->sample.count ||
        !plan_has_one_token(&decoder, after))
        return false;
    Layers layers = layers_find(steps);
    size_t others = layers.count - decoder.layers.count;
    bool found = layers.count >= decoder.layers.count &&
                 (!others || layers.items[others - 1].kind != layers.items[others].kind);
    size_t split = found && others ? layer_end(&layers.items[others - 1]) : 0;
    free(layers.items);
    if (!found)
        return false;
    Plan opening = plan_of(view_after(steps, split), BASIS_REPETITION);
    opening.outline.purpose = PURPOSE_PREFILL;
    if (!keep_plan(learner, opening, true))
        return false;
    Plan encoder = plan_of(view_part(steps, 0, split), BASIS_REPETITION);
    encoder.outline.purpose = PURPOSE_ENCODER;
    keep_plan(learner, encoder, split && (gap->after_pass || !learner->cut_start));
    return true;
}

// Two passes whose branches swap can hide that they are a repeat, but not that they have equal
// halves.
static StepView shortest_part(StepView steps) {
    for (size_t parts = steps.count / 2; parts > 1; parts--) {
        StepView part = view_part(steps, 0, steps.count / parts);
        if (steps.count % parts == 0 &&
            part.items[part.count - 1].signature == steps.items[steps.count - 1].signature &&
            view_sum(part) * (uint32_t)parts == view_sum(steps))
            return part;
    }
    return steps;
}

// Passes that never come twice in a row still fill the gaps between those of another pattern.
// The later gaps are tried first, since the first one has the set-up too.
static bool learn_from_gaps(Learner *learner) {
    AUTO(interner_free) Interner seen = {0};
    bool learnt = false;
    for (size_t i = learner->gaps.count; i-- > 0 && !learnt;) {
        const Gap *gap = &learner->gaps.items[i];
        StepView steps = gap_steps(learner, gap);
        uint32_t sum = view_sum(steps);
        size_t known = interner_count(&seen);
        bool again = interner_add(&seen, KEY_OF(sum)) < known;
        if (steps.count < 3 || steps.count > LONGEST_PASS)
            continue;
        learnt = !again && gap->next && rule_applies(RULE_OPENING) && learn_opening(learner, gap);
        if (!learnt && again && rule_applies(RULE_IN_GAPS)) {
            Plan plan = plan_of(shortest_part(steps), BASIS_REPETITION);
            bool bounded = gap->next || gap->after_pass || anatomy_stem(steps) == 0;
            learnt = keep_plan(learner, plan, bounded && is_whole_model(learner, &plan));
        }
    }
    return learnt;
}

static bool learn_widest(Learner *learner) {
    Unit best = {0};
    FOR_EACH (unit, learner->units)
        best = !best.count || unit_saving(unit) > unit_saving(&best) ? *unit : best;
    StepView view = learner->sample;
    if (!best.count || (double)unit_saving(&best) < LEAST_SAVING * (double)view.count)
        return false;
    Depth depth = depth_from_evidence(&best);
    bool recurs =
        (double)repeat_saving(best.repeats) >= LEAST_SAVING * (double)view.count && best.count == 1;
    if ((covers_most(learner, &best) || best.repeats->period > 2 ||
         (recurs && learner->plans->count && rule_applies(RULE_RECURS_BESIDE))) &&
        learn_unit(learner, &best, is_no_layer))
        return true;
    if (learner->layers_hint)
        depth = apply_hint(learner, &best, depth);
    if (!basis_knows_passes(depth.basis) || (depth.basis == BASIS_SINGLE && best.count > 1))
        depth = depth_from_neighbours(&best);
    if (!basis_knows_passes(depth.basis))
        depth = (Depth){BASIS_LAYERS_ONLY, 1, unit_start(&best, best.repeats), false};
    if (depth.basis == BASIS_SINGLE && !learner->plans->count)
        return false;
    return (covers_most(learner, &best) || depth.basis == BASIS_REPETITION) &&
           learn_depth(learner, &best, depth);
}

static size_t find_first_recurring(StepView view) {
    for (size_t first = 0; first < view.count && first < MOST_EDITS; first++) {
        for (size_t at = first + 1; at < view.count; at++) {
            if (view.items[at].signature == view.items[first].signature)
                return first;
        }
    }
    return 0;
}

size_t learn_plans(StepView sample, bool cut_start, size_t layers_hint, Plans *plans) {
    Learner learner = {sample, cut_start, layers_hint, .plans = plans};
    learner.lead = learner.first_recurring =
        cut_start || !rule_applies(RULE_ONE_TIME_STEPS) ? 0 : find_first_recurring(sample);
    for (bool learnt = true; learnt && plans->count + 1 < MOST_PLANS;) {
        find_repeats(&learner, TOLERATE_FEW);
        learnt = learn_proven(&learner);
        if (!learnt && plans->count)
            find_repeats(&learner, TOLERATE_MANY);
        learnt = learnt || learn_from_gaps(&learner) || learn_widest(&learner);
    }
    FREE_ALL(learner.gaps.items, learner.repeats.items, learner.units.items);
    return learner.lead;
}
