#include "analysis/layers/plan.h"

#include "analysis/layers/anatomy.h"
#include "analysis/layers/depth.h"
#include "analysis/layers/period.h"

enum { SMALL_SAMPLE = 1 << 13, LARGE_SAMPLE = 1 << 17, ENOUGH_CYCLES = 8 };

typedef struct {
    const Stream *stream;
    Samples samples;
    bool from_start;
    bool to_end;
    Period period;
    size_t hint;
} Evidence;

static const Sample *typical_cycle(const Evidence *evidence) {
    return evidence->samples.items + evidence->period.start;
}

// Makes the plan's steps `copies` of the typical cycle, begun at `rotation`.
static void set_steps(Plan *plan, const Evidence *evidence, size_t rotation, size_t copies) {
    size_t length = evidence->period.length;
    plan->steps.count = 0;
    for (size_t i = 0; i < length * copies; i++)
        ARRAY_PUSH(plan->steps, typical_cycle(evidence)[(rotation + i) % length]);
    plan->first_step = (evidence->period.first_step + length - rotation) % length;
}

static size_t saving_at(Plan *plan, const Evidence *evidence, size_t rotation) {
    set_steps(plan, evidence, rotation, 1);
    stacks_find(plan->steps.items, plan->steps.count, &plan->stacks);
    return stacks_saving(&plan->stacks);
}

// A cycle has no beginning of its own. The log's does if it has a header; so does an input stem.
// Otherwise it is the first likely place that cuts no stack in two.
static size_t pass_start(Plan *plan, const Evidence *evidence) {
    const Period *period = &evidence->period;
    bool has_header = evidence->from_start && evidence->stream->starts_with_header;
    if (has_header && evidence->to_end && period->first_step == period->end_step)
        return period->first_step;
    size_t stem = anatomy_find_stem(typical_cycle(evidence), period->length);
    if (stem < period->length)
        return stem;

    ARRAY(size_t) starts = {0};
    if (has_header || (evidence->to_end && period->first_step == period->end_step))
        ARRAY_PUSH(starts, period->first_step);
    for (size_t rotation = 0; rotation < 2; rotation++) {
        // The anchor that the cycle starts with is often the head, so its successor comes first.
        size_t tried = (1 - rotation) % period->length;
        saving_at(plan, evidence, tried);
        if (plan->stacks.count) {
            ARRAY_PUSH(starts, (tried + plan->stacks.items[0].start) % period->length);
            ARRAY_PUSH(starts,
                       (tried + plan->stacks.items[plan->stacks.count - 1].start) % period->length);
        }
    }
    ARRAY_PUSH(starts, period->first_step);
    ARRAY_PUSH(starts, stacks_longest_on_ring(typical_cycle(evidence), period->length).start);
    size_t best = 0;
    size_t best_saving = saving_at(plan, evidence, starts.items[0]);
    for (size_t i = 1; i < starts.count; i++) {
        size_t saving = saving_at(plan, evidence, starts.items[i]);
        best = saving > best_saving ? i : best;
        best_saving = saving > best_saving ? saving : best_saving;
    }
    size_t start = starts.items[best];
    plan->start_guessed = !has_header && !best_saving;
    free(starts.items);
    return start;
}

static void set_one_stack(Plan *plan, size_t length, size_t repeats) {
    plan->stacks.count = 0;
    ARRAY_PUSH(plan->stacks, (Stack){.length = length, .repeats = repeats});
}

static void plan_whole_stream(Plan *plan, Evidence *evidence) {
    size_t count = evidence->samples.count;
    evidence->period = (Period){
        .length = evidence->from_start && evidence->to_end && count <= LONGEST_CYCLE ? count : 0};
    if (evidence->period.length)
        saving_at(plan, evidence, 0);
}

static size_t count_layer_marks(const Sample *steps, size_t count, size_t *last) {
    size_t marks = 0;
    for (size_t step = 0; step < count; step++) {
        if (steps[step].token == TOKEN_LAYER_MARK) {
            marks++;
            *last = step;
        }
    }
    return marks;
}

static void plan_repeated_layer(Plan *plan, Evidence *evidence) {
    size_t length = evidence->period.length;
    size_t rotation = anatomy_layer_start(typical_cycle(evidence), length, length);
    count_layer_marks(typical_cycle(evidence), length, &rotation);
    rotation = rotation < length ? rotation : evidence->period.first_step;
    set_steps(plan, evidence, rotation, 1);
    Depth depth = depth_find(&evidence->samples, &plan->steps, plan->first_step);
    bool has_header = evidence->from_start && evidence->stream->starts_with_header;
    bool start_known = has_header || depth.before_first || depth.basis == BASIS_LENGTHS;
    if (evidence->hint && evidence->hint * length <= LARGE_SAMPLE &&
        !(depth.basis != BASIS_LAYERS_ONLY && depth.layers == evidence->hint)) {
        plan->hint_conflicts = depth.basis == BASIS_ADDRESSES;
        depth = (Depth){BASIS_HINT, evidence->hint, depth.before_first % evidence->hint,
                        depth.layers_seen};
    }
    if (depth.basis == BASIS_SINGLE && has_header && evidence->to_end &&
        evidence->samples.count <= LONGEST_CYCLE) {
        plan_whole_stream(plan, evidence);
        plan->basis = BASIS_SINGLE;
        return;
    }
    plan->basis = depth.basis == BASIS_SINGLE ? BASIS_LAYERS_ONLY : depth.basis;
    size_t layers = plan->basis == BASIS_LAYERS_ONLY ? 1 : depth.layers;
    if (!start_known && layers > 1) {
        // A log without its beginning has usually kept its end.
        plan->start_guessed = true;
        depth.before_first = evidence->to_end ? depth.layers_seen % layers : 0;
    }
    set_steps(plan, evidence, rotation, layers);
    size_t before = depth.before_first % layers * length + (length - plan->first_step) % length;
    plan->first_step = (layers * length - before) % (layers * length);
    set_one_stack(plan, length, layers);
}

static size_t layers_in(const Stacks *stacks) {
    size_t layers = 0;
    for (size_t i = 0; i < stacks->count; i++)
        layers += stacks->items[i].repeats;
    return layers;
}

// A hint can say that the repeated block is several layers, as when two kinds alternate.
static void apply_hint(Plan *plan, size_t hint) {
    size_t found = layers_in(&plan->stacks);
    Stack *only = plan->stacks.count == 1 ? plan->stacks.items : NULL;
    bool matches = found == hint;
    for (size_t i = 0; i < plan->stacks.count; i++)
        matches = matches || plan->stacks.items[i].repeats == hint;
    if (matches)
        return;
    if (only && hint % found == 0 && only->length % (hint / found) == 0) {
        only->length /= hint / found;
        only->repeats = hint;
    } else if (!found && plan->basis == BASIS_MARKERS && hint == 1) {
        set_one_stack(plan, plan->steps.count, 1);
    } else {
        plan->hint_conflicts = true;
    }
}

// A layer's step gets the slot of the first layer's step with its token, which may be a
// neighbour where parallel branches changed order.
static void place_layer(Plan *plan, const Stack *stack, size_t index) {
    const Sample *model = plan->steps.items + stack->start;
    size_t first = stack->start + index * stack->length;
    bool *taken = alloc_zeroed(stack->length, sizeof *taken);
    for (size_t offset = 0; offset < stack->length; offset++) {
        size_t slot = offset > 3 ? offset - 3 : 0;
        while (slot < stack->length && slot <= offset + 3 &&
               (taken[slot] || model[slot].token != plan->steps.items[first + offset].token))
            slot++;
        slot = slot < stack->length && slot <= offset + 3 ? slot : offset;
        taken[slot] = true;
        plan->placements[first + offset] = (Placement){(int32_t)(stack->first_layer + index),
                                                       (uint32_t)(stack->first_slot + slot)};
    }
    free(taken);
}

static void place_steps(Plan *plan) {
    plan->placements = alloc_zeroed(plan->steps.count, sizeof *plan->placements);
    plan->roles = alloc_zeroed(plan->steps.count, sizeof *plan->roles);
    size_t next_stack = 0;
    for (size_t step = 0; step < plan->steps.count;) {
        if (next_stack == plan->stacks.count || step < plan->stacks.items[next_stack].start) {
            plan->roles[plan->slot_count] =
                anatomy_outside_role(plan->steps.items, plan->steps.count, step);
            plan->placements[step++] = (Placement){NO_LAYER, (uint32_t)plan->slot_count++};
            continue;
        }
        Stack *stack = &plan->stacks.items[next_stack++];
        stack->first_layer = plan->layer_count;
        stack->first_slot = plan->slot_count;
        for (size_t index = 0; index < stack->repeats; index++)
            place_layer(plan, stack, index);
        anatomy_name_roles(plan->steps.items + step, stack->length,
                           plan->roles + stack->first_slot);
        // Attention alone is more likely a benchmark of it.
        const Sample *layer = plan->steps.items + step;
        plan->transformer |= anatomy_is_transformer_block(layer, stack->length) &&
                             (stack->length > 1 || layer->op->op_class == CLASS_ACTIVATION);
        plan->layer_count += stack->repeats;
        plan->slot_count += stack->length;
        step = stack_end(stack);
    }
}

static void gather(Evidence *evidence, const Trace *trace, const Tokens *tokens,
                   uint64_t first_block, size_t most) {
    evidence->from_start = first_block == 0;
    evidence->to_end =
        tokens_sample(trace, tokens, evidence->stream, first_block, most, &evidence->samples);
    evidence->period = evidence->samples.count ? period_find(&evidence->samples) : (Period){0};
}

static bool is_conclusive(const Evidence *evidence) {
    const Period *period = &evidence->period;
    return evidence->to_end ||
           (period->length && period->steps_taken >= ENOUGH_CYCLES * period->length &&
            anatomy_is_whole_model(typical_cycle(evidence), period->length));
}

Plan plan_learn(const Trace *trace, const Tokens *tokens, const Stream *stream,
                size_t layers_hint) {
    Evidence evidence = {.stream = stream, .hint = layers_hint};
    gather(&evidence, trace, tokens, 0, SMALL_SAMPLE);
    if (!is_conclusive(&evidence))
        gather(&evidence, trace, tokens, 0, LARGE_SAMPLE);
    if (!evidence.period.length && !evidence.to_end)
        gather(&evidence, trace, tokens, stream->calls.blocks.count / 2, LARGE_SAMPLE);

    Plan plan = {0};
    size_t length = evidence.period.length;
    size_t marks = length ? count_layer_marks(typical_cycle(&evidence), length, &(size_t){0}) : 0;
    if (!length) {
        plan_whole_stream(&plan, &evidence);
        bool one_image = plan.steps.count > 1 &&
                         anatomy_find_stem(plan.steps.items, plan.steps.count) == 0 &&
                         stream->starts_with_header && plan.stacks.count;
        plan.basis = one_image ? BASIS_SINGLE : BASIS_NONE;
    } else if (typical_cycle(&evidence)[0].token == TOKEN_PASS_MARK) {
        plan.basis = BASIS_MARKERS;
        saving_at(&plan, &evidence, 0);
    } else if (marks == 1 || (!marks && anatomy_could_be_layer(typical_cycle(&evidence), length))) {
        plan_repeated_layer(&plan, &evidence);
    } else {
        plan.basis = BASIS_REPETITION;
        saving_at(&plan, &evidence, pass_start(&plan, &evidence));
        if (layers_hint && !plan.stacks.count &&
            anatomy_find_stem(plan.steps.items, length) == length)
            plan_repeated_layer(&plan, &evidence);
    }
    if (layers_hint && plan.steps.count && plan.basis != BASIS_HINT)
        apply_hint(&plan, layers_hint);
    place_steps(&plan);
    free(evidence.samples.items);
    return plan;
}

void plan_free(Plan *plan) {
    free(plan->steps.items);
    free(plan->placements);
    free(plan->stacks.items);
    free(plan->roles);
}
