#include "infer/anatomy.h"
#include "infer/depth.h"
#include "infer/emit.h"
#include "infer/finders.h"
#include "infer/learn.h"

// A model has one depth. Two models may share a layer, but more depths are miscounted passes.
enum { MOST_DEPTHS = 2 };

typedef struct {
    StepReader *reader;
    Segments *segments;
    size_t layers_hint;
    Plans plans;
    Follower follower;
    size_t reach;

    uint64_t position;
    uint64_t next_sample; // a step that fits nothing from here on is worth another sample
    uint64_t patience;    // doubles with each sample that teaches nothing
    Steps gap;            // steps that fitted nothing, and are not written yet
    bool gap_begun;       // some of them are
    bool cut_start;
    bool run_is_new; // and has had no pass

    uint32_t opening_calls; // of the latest pass's first step

    uint64_t misfits;
    bool torn;
} Inference;

static void write_gap(Inference *inference, SegmentType type) {
    if (!inference->gap_begun)
        segments_begin(inference->segments, type, NO_PATTERN);
    emit_unplaced(inference->segments, steps_view(&inference->gap));
    inference->misfits += type == SEGMENT_UNEXPLAINED ? inference->gap.count : 0;
    inference->gap.count = 0;
    inference->gap_begun = true;
}

// Set-up is what comes before a run's first pass, unless it is longer than passes are.
static void close_gap(Inference *inference, bool at_end) {
    StepView gap = steps_view(&inference->gap);
    bool headless = inference->run_is_new && inference->cut_start;
    Plan *part = !inference->gap_begun && (at_end || headless)
                     ? plans_find_part(&inference->plans, gap, !at_end)
                     : NULL;
    if (part) {
        emit_pass(inference->segments, at_end ? SEGMENT_UNFINISHED : SEGMENT_HEADLESS,
                  (Fit){part, gap.count, 0, NULL}, gap.items,
                  at_end ? 0 : part->steps.count - gap.count, false);
        inference->gap.count = 0;
        inference->run_is_new = false;
    }
    bool is_setup = inference->run_is_new && !at_end && !inference->gap_begun &&
                    2 * gap.count + MOST_EDITS <= inference->reach + MOST_LAYER_OPS;
    write_gap(inference, is_setup ? SEGMENT_SETUP : SEGMENT_UNEXPLAINED);
    inference->gap_begun = false;
}

// Where only counting tells passes apart, the first and the last layer must have the same rows.
static bool is_torn(const Fit *fit, StepView pass) {
    const Plan *plan = fit->plan;
    if (!plan->only_layers || fit->matches || plan->outline.stacks.count != 1 ||
        !plan->outline.transformer)
        return false;
    const Step *last = &pass.items[plan->layers.items[plan->layers.count - 1].first];
    return last->type == STEP_OP && last->signature == pass.items->signature &&
           last->op->problem.m != pass.items->op->problem.m;
}

static void take_pass(Inference *inference, Fit fit, StepView ahead) {
    if (inference->gap.count || inference->gap_begun || inference->run_is_new)
        close_gap(inference, false);
    emit_pass(inference->segments, SEGMENT_PASS, fit, ahead.items, 0, inference->run_is_new);
    inference->run_is_new = false;
    inference->opening_calls = ahead.items->calls;
    inference->misfits += fit.mismatches;
    inference->torn |= rule_applies(RULE_TORN) && is_torn(&fit, ahead);
}

static void take_misfit(Inference *inference, const Step *step) {
    if (step->type == STEP_BARRIER) {
        // The reorders of a pass's result count with the next pass, and the last one has none.
        if (inference->gap.count || inference->gap_begun || inference->run_is_new ||
            step->calls > inference->opening_calls)
            close_gap(inference, true);
        segments_add(inference->segments, step->calls, NO_SLOT, NO_LAYER);
        inference->run_is_new = true;
        inference->cut_start = false;
        return;
    }
    ARRAY_PUSH(inference->gap, *step);
    if (inference->gap.count == LONGEST_PASS)
        write_gap(inference, SEGMENT_UNEXPLAINED);
}

static void advance(Inference *inference, size_t count) {
    step_reader_take(inference->reader, count);
    inference->position += count;
}

// Returns the sample's lead.
static size_t learn_from_here(Inference *inference, bool cut_start) {
    StepView view = step_reader_peek(inference->reader, SAMPLE_STEPS);
    size_t known = inference->plans.count;
    view.count = MIN(view.count, (size_t)SAMPLE_STEPS);
    size_t lead = learn_plans(view, cut_start, inference->layers_hint, &inference->plans);
    inference->patience =
        inference->plans.count > known ? SAMPLE_STEPS / 2 : 2 * inference->patience;
    inference->next_sample =
        view.count < SAMPLE_STEPS ? UINT64_MAX : inference->position + inference->patience;
    inference->reach = follower_reach(&inference->follower);
    return lead;
}

static void follow_plans(Inference *inference) {
    for (StepView ahead; (ahead = step_reader_peek(inference->reader, inference->reach)).count;) {
        bool anchored = inference->follower.anchored;
        Fit fit = follower_next(&inference->follower, ahead);
        if (!fit.plan && inference->position >= inference->next_sample &&
            ahead.items->type != STEP_BARRIER) {
            learn_from_here(inference, !anchored);
            inference->follower.anchored = anchored;
            inference->follower.passed.count--;
            continue;
        }
        if (fit.plan)
            take_pass(inference, fit, ahead);
        else
            take_misfit(inference, ahead.items);
        advance(inference, fit.length);
    }
}

static bool weights_never_recur(StepView steps, const Layers *layers) {
    const Layer *first = layers->items;
    size_t alike = 0;
    while (alike < layers->count && first[alike].kind == first->kind &&
           first[alike].first == first->first + alike * first->length)
        alike++;
    if (alike < 2)
        return false;
    Repeat stack = {first->first, layer_end(&first[alike - 1]), first->length, first->kind};
    return depth_from_evidence(&(Unit){steps, &stack, 1, false}).basis == BASIS_SINGLE;
}

// With no pass to repeat, a short log is still shown op by op, and layer by layer.
static void take_whole(Inference *inference, StepView all, size_t lead) {
    StepView steps = view_part(all, lead, all.count - lead - 1);
    Layers layers = layers_find(steps);
    bool from_input = !inference->cut_start && layers.count && anatomy_stem(steps) == 0;
    bool single =
        from_input || (rule_applies(RULE_OWN_WEIGHTS) && weights_never_recur(steps, &layers));
    if (!single) {
        steps = view_part(all, 0, all.count - 1);
        free(layers.items);
        layers = layers_find(steps);
    }
    ARRAY_PUSH(inference->plans, plan_new(steps, layers, single ? BASIS_SINGLE : BASIS_NONE));
    segments_begin(inference->segments, SEGMENT_SETUP, NO_PATTERN);
    emit_unplaced(inference->segments, view_part(all, 0, single ? lead : 0));
    emit_pass(inference->segments, SEGMENT_PASS,
              (Fit){inference->plans.items, steps.count, 0, NULL}, steps.items, 0, single);
    emit_unplaced(inference->segments, view_after(all, all.count - 1));
}

static bool is_one_stack(const Plan *plan) {
    bool used = plan->patterns[0] >= 0 || plan->patterns[1] >= 0;
    return used && plan->outline.transformer && plan->outline.stacks.count == 1;
}

// With nothing between its own passes, a model's layers cannot be told from another's equal ones.
static bool depths_disagree(const Plans *plans) {
    FOR_EACH (plan, *plans) {
        Interner depths = {0};
        FOR_EACH (other, *plans) {
            if (is_one_stack(plan) && is_one_stack(other) &&
                other->layers.items->kind == plan->layers.items->kind)
                interner_add(&depths, KEY_OF(other->layers.count));
        }
        size_t count = interner_count(&depths);
        interner_free(&depths);
        if (count > (plan->only_layers && plan->outline.basis != BASIS_ADDRESSES ? 1 : MOST_DEPTHS))
            return true;
    }
    return false;
}

static Withdrawal check(const Inference *inference) {
    if (!inference->plans.count)
        return inference->position > LONGEST_PASS ? WITHDRAWN_TOO_LONG : NOT_WITHDRAWN;
    return 2 * inference->misfits > inference->position                           ? WITHDRAWN_MISFIT
           : inference->torn                                                      ? WITHDRAWN_TORN
           : rule_applies(RULE_MANY_DEPTHS) && depths_disagree(&inference->plans) ? WITHDRAWN_DEPTHS
                                                                                  : NOT_WITHDRAWN;
}

Withdrawal infer_passes(StepReader *reader, const Stream *stream, size_t layers_hint,
                        Segments *segments) {
    Inference inference = {reader,
                           segments,
                           layers_hint,
                           .patience = SAMPLE_STEPS / 4,
                           .cut_start = !stream_first_worker(stream)->starts_whole,
                           .run_is_new = true};
    inference.follower = (Follower){
        .plans = &inference.plans, .tolerance = TOLERATE_MANY, .anchored = !inference.cut_start};
    size_t lead = learn_from_here(&inference, inference.cut_start);
    StepView sample = step_reader_peek(reader, SAMPLE_STEPS);
    if (!inference.plans.count && sample.count > 1 && sample.count <= LONGEST_PASS &&
        !stream->restarts && stream_worker_count(stream) == 1) {
        take_whole(&inference, sample, lead);
    } else {
        for (size_t at = 0; at < lead; at++)
            take_misfit(&inference, &sample.items[at]);
        advance(&inference, lead);
        follow_plans(&inference);
    }
    emit_purposes(segments, &inference.plans);
    Withdrawal withdrawal = check(&inference);
    free(inference.gap.items);
    follower_free(&inference.follower);
    plans_free(&inference.plans);
    return withdrawal;
}
