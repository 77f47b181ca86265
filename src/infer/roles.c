#include "infer/roles.h"

#include "infer/anatomy.h"

// A vocabulary is wider than any feed-forward block: by more than this many times the model.
static const double WIDEST_EXPANSION = 6;

enum { MOST_PROJECTIONS = 4 };

#define ROLE_NAME(id, name) [ROLE_##id] = (name),
static const char *const ROLE_NAMES[] = {ROLES(ROLE_NAME)};

Label role_label(const Slot *slot) {
    return label_printf("%s%s", slot->cross && slot->role ? "cross " : "", ROLE_NAMES[slot->role]);
}

// The Linear layers since the last attention.
typedef struct {
    const Problem *sizes[MOST_PROJECTIONS];
    Slot *slots[MOST_PROJECTIONS];
    size_t count;
} Projections;

static bool name_inputs(const Projections *inputs, size_t count) {
    const Problem *const *sizes = inputs->sizes;
    if (count == 3 && sizes[1]->k == sizes[0]->k && sizes[2]->k == sizes[0]->k) {
        // With grouped queries Q is the wide one. Otherwise only the usual order tells them apart.
        size_t query = 0;
        for (size_t i = 1; i < count; i++)
            query = sizes[i]->n > sizes[query]->n ? i : query;
        for (size_t i = 0, others = 0; i < count; i++)
            inputs->slots[i]->role = i == query ? ROLE_Q : others++ ? ROLE_V : ROLE_K;
    } else if (count == 1 && (inputs->slots[0]->cross || sizes[0]->n > sizes[0]->k)) {
        inputs->slots[0]->role = inputs->slots[0]->cross ? ROLE_Q : ROLE_QKV;
    }
    return count && inputs->slots[0]->role != ROLE_NONE;
}

static void name_attention(StepView mixer, Slot *slots) {
    Projections inputs = {0};
    size_t products = 0;
    size_t outputs = 0;
    bool awaits_output = false;
    for (size_t at = 0; at < mixer.count; at++) {
        const Step *step = &mixer.items[at];
        slots[at].cross =
            outputs == 1 && (step_is_product(step) || step_class(step) == CLASS_SOFTMAX);
        if (anatomy_attends(step)) {
            slots[at].role = step_class(step) != CLASS_MATMUL ? ROLE_ATTENTION
                             : products++ % 2                 ? ROLE_VALUES
                                                              : ROLE_SCORES;
            name_inputs(&inputs, inputs.count);
            inputs.count = 0;
            awaits_output = true;
        } else if (step_class(step) == CLASS_SOFTMAX) {
            slots[at].role = ROLE_SOFTMAX;
        } else if (step_linear(step) && awaits_output) {
            slots[at].role = ROLE_OUTPUT;
            awaits_output = false;
            outputs++;
        } else if (step_linear(step)) {
            inputs.sizes[inputs.count % MOST_PROJECTIONS] = step_linear(step);
            inputs.slots[inputs.count++ % MOST_PROJECTIONS] = &slots[at];
        }
    }
    // Where attention is not logged, the last projection is its output.
    size_t last = inputs.count - 1;
    if (!outputs && last < MOST_PROJECTIONS && name_inputs(&inputs, last) &&
        inputs.sizes[last]->n == inputs.sizes[0]->k)
        inputs.slots[last]->role = ROLE_OUTPUT;
}

static void name_feed_forward(StepView layer, FeedForward block, size_t last, Slot *slots) {
    if (layer.items[last].type == STEP_EXPERTS) {
        slots[block.first].role = ROLE_ROUTER;
        slots[last].role = ROLE_EXPERTS;
    } else if (block.up != last) {
        bool fused = layer.items[block.up].op->problem.n > layer.items[last].op->problem.k;
        slots[block.first].role = ROLE_GATE;
        slots[block.up].role = fused ? ROLE_GATE_AND_UP : ROLE_UP;
        slots[last].role = ROLE_DOWN;
    }
}

void roles_name_layer(StepView layer, Slot *slots) {
    for (size_t at = 0; at < layer.count; at++) {
        OpClass op_class = step_class(&layer.items[at]);
        slots[at].role = op_class == CLASS_NORM         ? ROLE_NORM
                         : op_class == CLASS_ACTIVATION ? ROLE_ACTIVATION
                         : op_class == CLASS_ATTENTION  ? ROLE_ATTENTION
                                                        : ROLE_NONE;
    }
    // A backward layer uses the same shapes for other ends.
    if (anatomy_traits(layer).gradient)
        return;
    // From the end, since attention's own projections can look like a feed-forward block.
    size_t mixer_end = layer.count;
    for (size_t at = layer.count; at-- > 0;) {
        FeedForward block = anatomy_feed_forward(layer, at);
        bool beside_experts = mixer_end < layer.count && (layer.items[at].type == STEP_EXPERTS ||
                                                          slots[mixer_end].role == ROLE_ROUTER ||
                                                          slots[mixer_end].role == ROLE_EXPERTS);
        if (block.found && at < mixer_end && (mixer_end == layer.count || beside_experts)) {
            name_feed_forward(layer, block, at, slots);
            mixer_end = block.first;
        }
    }
    if (mixer_end < layer.count)
        name_attention(view_part(layer, 0, mixer_end), slots);
}

Role roles_name_outside(StepView pass, size_t step, bool transformer) {
    const Problem *linear = step_linear(&pass.items[step]);
    if (pass.items[step].type == STEP_ATTENTION)
        return ROLE_ATTENTION;
    if (step == 0 && anatomy_stem(pass) == 0)
        return ROLE_STEM;
    return transformer && step + 1 == pass.count && linear &&
                   linear->n > WIDEST_EXPANSION * linear->k
               ? ROLE_LOGITS
               : ROLE_NONE;
}
