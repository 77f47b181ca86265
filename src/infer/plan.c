#include "infer/plan.h"

#include "base/interner.h"
#include "infer/anatomy.h"
#include "infer/roles.h"

static void add_stack(Plan *plan, const Layer *layer) {
    Outline *outline = &plan->outline;
    StepView steps = view_part(steps_view(&plan->steps), layer->first, layer->length);
    size_t first_slot = outline->slots.count;
    FOR_EACH (step, steps)
        ARRAY_PUSH(outline->slots, (Slot){step->type, .stack = (int32_t)outline->stacks.count});
    roles_name_layer(steps, outline->slots.items + first_slot);
    outline->transformer |= is_transformer_block(anatomy_traits(steps));
    ARRAY_PUSH(outline->stacks, (Stack){first_slot, steps.count, outline->layers.count, 0, NULL});
}

// Each step takes the first free slot of its signature, so that swapped branches keep their slots.
static void place_layer(Plan *plan, const Layer *layer, uint32_t stack_index) {
    Outline *outline = &plan->outline;
    Stack *stack = &outline->stacks.items[stack_index];
    const Step *model = plan->steps.items + plan->layers.items[stack->first_layer].first;
    bool *used = alloc_zeroed(layer->length, sizeof *used);
    for (size_t at = layer->first, lowest = 0; at < layer_end(layer); at++) {
        while (used[lowest])
            lowest++;
        size_t slot = lowest;
        while (slot < layer->length &&
               (used[slot] || model[slot].signature != plan->steps.items[at].signature))
            slot++;
        slot = slot < layer->length ? slot : lowest;
        used[slot] = true;
        plan->placements[at] =
            (Placement){(int32_t)(stack->first_slot + slot), (int32_t)outline->layers.count};
    }
    free(used);
    stack->layers++;
    ARRAY_PUSH(outline->layers, stack_index);
}

static void place_outside(Plan *plan, size_t first, size_t end) {
    Outline *outline = &plan->outline;
    for (size_t at = first; at < end; at++) {
        plan->placements[at] = (Placement){(int32_t)outline->slots.count, NO_LAYER};
        Role role = roles_name_outside(steps_view(&plan->steps), at, outline->transformer);
        ARRAY_PUSH(outline->slots, (Slot){plan->steps.items[at].type, role, false, NO_STACK});
        plan->only_layers = false;
    }
}

Plan plan_new(StepView pass, Layers layers, Basis basis) {
    BlockTraits traits = anatomy_traits(pass);
    Plan plan = {
        .steps = {alloc_copy(pass.items, pass.count, sizeof(Step)), pass.count, pass.count},
        .layers = layers,
        .placements = alloc_zeroed(pass.count, sizeof(Placement)),
        .outline = {basis, traits.gradient && traits.forward ? PURPOSE_TRAINING : PURPOSE_ANY},
        .only_layers = true,
        .patterns = {-1, -1},
    };
    plan.outline.signature = view_sum(pass);
    AUTO(interner_free) Interner kinds = {0};
    size_t placed = 0;
    FOR_EACH (layer, layers) {
        place_outside(&plan, placed, layer->first);
        size_t kind[] = {layer->kind, layer->length};
        uint32_t stack = interner_add(&kinds, KEY_OF(kind));
        if (stack >= plan.outline.stacks.count)
            add_stack(&plan, layer);
        place_layer(&plan, layer, stack);
        placed = layer_end(layer);
    }
    place_outside(&plan, placed, pass.count);
    return plan;
}

void plan_free(Plan *plan) {
    FREE_ALL(plan->steps.items, plan->layers.items, plan->placements);
    outline_free(&plan->outline);
}

void plans_free(Plans *plans) {
    FOR_EACH (plan, *plans)
        plan_free(plan);
    free(plans->items);
}

// With spans, a model's head can be a layer too, and a classifier's has one row for a whole image.
// A block is told from it by attending, or by recurring with more than one step.
static const Layer *last_block(const Plan *plan) {
    for (size_t index = plan->layers.count; index-- > 0;) {
        const Layer *layer = &plan->layers.items[index];
        const Stack *stack = &plan->outline.stacks.items[plan->outline.layers.items[index]];
        bool is_block = plan->outline.basis != BASIS_SPANS;
        size_t ops = 0;
        for (const Step *step = plan->steps.items + layer->first;
             step < plan->steps.items + layer_end(layer); step++) {
            is_block |= anatomy_attends(step);
            ops += step->op != NULL;
        }
        if (is_block || (stack->layers > 1 && ops > 1))
            return layer;
    }
    return NULL;
}

// Attention shows the number of queries. Without it, a batch of single tokens has as many rows in
// its layers as in its head, where a prompt has more.
bool plan_has_one_token(Plan *plan, StepView pass) {
    const Layer *last = last_block(plan);
    size_t first = last ? last->first : 0;
    size_t end = last ? layer_end(last) : plan->steps.count;
    // It is counted from the end, since what a prefill has in addition comes first.
    if (pass.count < plan->steps.count - first)
        return false;
    StepView layer = view_part(pass, pass.count - (plan->steps.count - first), end - first);
    const Problem *rows = NULL; // the last layer's first op with a row per token
    FOR_EACH (step, layer) {
        if (anatomy_attends(step) && step->op->problem.known)
            return step->op->problem.m == 1;
        if (!rows && step_class(step) == CLASS_CONVOLUTION)
            return false;
        if (!rows && step->type == STEP_OP && (step_linear(step) || step->op->problem.sequence > 0))
            rows = &step->op->problem;
    }
    const Problem *head = end < plan->steps.count ? step_linear(&pass.items[pass.count - 1]) : NULL;
    plan->head_narrowed |= rows && head && rows->m > head->m;
    return last && rows &&
           (rows->sequence == 1 || (plan->head_narrowed && head && rows->m == head->m));
}
