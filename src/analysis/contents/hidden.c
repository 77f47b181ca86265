#include "analysis/contents/hidden.h"

#include "base/stats.h"
#include "model/cost.h"
#include "model/synthetic.h"

static const double USUAL_HEAD_SIZE = 64;
static const double USUAL_EXPANSION = 4;

// The slots of a layer before which each group of products runs.
typedef struct {
    size_t projections;
    size_t values;
    size_t up;
    size_t down;
    const SlotStats *slots; // the pattern's; NULL when the places are unknown
} Places;

// Of the ops that qualify, the widest; and of its sizes, the one with the most steady calls.
static const Op *find_source(const Trace *trace, const Usage *usage, bool activation,
                             bool *sizes_vary) {
    const Op *best = NULL;
    FOR_EACH_OP (op, trace) {
        bool qualifies = activation ? op_is_feed_forward_activation(op)
                                    : op->op_kind == KIND_LAYER_NORM && op->problem.known;
        if (!qualifies || !usage->ops[op->id].steady.count || op->problem.src <= 0)
            continue;
        *sizes_vary |= best && op->problem.n == best->problem.n && op->problem.m != best->problem.m;
        if (!best || op->problem.n > best->problem.n ||
            (op->problem.n == best->problem.n &&
             usage->ops[op->id].steady.count > usage->ops[best->id].steady.count))
            best = op;
    }
    return best;
}

// A layer marker has no time of its own; the op after it has the gap.
static size_t timed_slot(const Stack *stack, const SlotStats *slots, size_t at) {
    return stack->first_slot + (slots[at % stack->length].op ? at : at + 1) % stack->length;
}

static Places find_places(const Structure *structure, const Op *activation) {
    const Outline *outline = structure->main->outline;
    for (size_t s = 0; activation && structure->timed && s < outline->stacks.count; s++) {
        const Stack *stack = &outline->stacks.items[s];
        const SlotStats *slots = structure->main->slots + stack->first_slot;
        size_t at = stack->length;
        size_t first_attention = stack->length;
        size_t last_attention = 0;
        bool has_blas = false;
        for (size_t i = 0; i < stack->length; i++) {
            const Op *op = slots[i].op;
            has_blas |= op && op->is.blas;
            if (op && op_is_feed_forward_activation(op) && op->problem.n == activation->problem.n)
                at = i;
            if (op && (op->op_class == CLASS_SOFTMAX || op_is_product(op))) {
                first_attention = first_attention < i ? first_attention : i;
                last_attention = i;
            }
        }
        if (at == stack->length)
            continue;
        size_t before = (at + stack->length - 1) % stack->length;
        size_t attention_end =
            slots[before].op && slots[before].op->op_class == CLASS_NORM ? before : at;
        // MKL calls have no timestamps, so the gaps next to them cannot be told apart.
        bool attends = first_attention < stack->length && !has_blas;
        return (Places){timed_slot(stack, slots, attends ? first_attention : attention_end),
                        timed_slot(stack, slots, attends ? last_attention + 1 : attention_end),
                        timed_slot(stack, slots, at), timed_slot(stack, slots, at + 1),
                        structure->main->slots};
    }
    return (Places){0};
}

static void add_matmul(Hidden *hidden, const char *role, const SlotStats *slots, size_t slot,
                       double batch, double m, double k, double n) {
    const Op *op = synthetic_matmul(&hidden->catalog, batch, m, k, n);
    HiddenMatmul *matmul = &hidden->matmuls[hidden->count++];
    *matmul = (HiddenMatmul){role, op, 0};
    hidden->flops_per_layer += op_flops(op);
    if (!slots)
        return;
    while (matmul->gap < hidden->gap_count && hidden->gaps[matmul->gap].slot != slot)
        matmul->gap++;
    if (matmul->gap == hidden->gap_count)
        hidden->gaps[hidden->gap_count++] =
            (HiddenGap){slot, slots[slot].op, sketch_median(&slots[slot].gap), 0};
    hidden->gaps[matmul->gap].flops += op_flops(op);
}

static void rebuild_layer(Hidden *hidden, Places at, const ModelConfig *config,
                          bool with_attention) {
    double tokens = hidden->tokens;
    double rows = hidden->batch * tokens;
    double width = hidden->width;
    double heads = config->heads > 0                   ? config->heads
                   : fmod(width, USUAL_HEAD_SIZE) == 0 ? width / USUAL_HEAD_SIZE
                                                       : 1;
    double head = config->head_size > 0 ? config->head_size : fmax(1, round(width / heads));
    double keys = head * (config->key_value_heads > 0 ? config->key_value_heads : heads);
    add_matmul(hidden, "Q", at.slots, at.projections, 1, rows, width, heads * head);
    add_matmul(hidden, "K", at.slots, at.projections, 1, rows, width, keys);
    add_matmul(hidden, "V", at.slots, at.projections, 1, rows, width, keys);
    if (with_attention) {
        double all = hidden->batch * heads;
        add_matmul(hidden, "attention scores", at.slots, at.projections, all, tokens, head, tokens);
        add_matmul(hidden, "attention values", at.slots, at.values, all, tokens, tokens, head);
    }
    add_matmul(hidden, "output projection", at.slots, at.values, 1, rows, heads * head, width);
    double wide = hidden->feed_forward;
    // The activation follows the gate, and the product beside the gate comes after it.
    if (config->gated)
        add_matmul(hidden, "FFN gate", at.slots, at.up, 1, rows, width, wide);
    add_matmul(hidden, "FFN up", at.slots, config->gated ? at.down : at.up, 1, rows, width, wide);
    add_matmul(hidden, "FFN down", at.slots, at.down, 1, rows, wide, width);
}

Hidden hidden_new(const Profile *profile, const Usage *usage, const Contents *contents,
                  const ModelConfig *config) {
    Hidden hidden = {0};
    config = config ? config : &(ModelConfig){0};
    if (contents->family != FAMILY_TRANSFORMER || contents->has_linear)
        return hidden;
    const Op *activation = find_source(profile->trace, usage, true, &hidden.sizes_vary);
    const Op *norm = find_source(profile->trace, usage, false, &hidden.sizes_vary);
    hidden.source = activation ? activation : norm;
    if (!hidden.source)
        return hidden;

    const Problem *problem = &hidden.source->problem;
    hidden.sequence_assumed = problem->sequence == 0;
    hidden.tokens = hidden.sequence_assumed ? problem->m : problem->sequence;
    hidden.batch = problem->m / hidden.tokens;
    hidden.width = config->width > 0 ? config->width : norm ? norm->problem.n : 0;
    hidden.feed_forward = activation ? activation->problem.n : config->feed_forward;
    hidden.width_assumed = hidden.width == 0;
    hidden.feed_forward_assumed = hidden.feed_forward == 0;
    if (hidden.width_assumed)
        hidden.width = ceil(hidden.feed_forward / USUAL_EXPANSION);
    if (hidden.feed_forward_assumed)
        hidden.feed_forward = USUAL_EXPANSION * hidden.width;
    Places places = hidden.sizes_vary ? (Places){0} : find_places(profile->main, activation);
    rebuild_layer(&hidden, places, config, !contents->has_attention_products);
    if (isnan(hidden.flops_per_layer))
        hidden.count = hidden.gap_count = 0;
    return hidden;
}

void hidden_free(Hidden *hidden) {
    catalog_free(&hidden->catalog);
}

double hidden_implied_rate(const Hidden *hidden) {
    double ns = 0;
    for (size_t i = 0; i < hidden->gap_count; i++)
        ns += hidden->gaps[i].ns;
    return ratio(hidden->flops_per_layer, ns);
}

HiddenPrediction hidden_predict(const Hidden *hidden, const Machine *machine) {
    HiddenPrediction prediction = {0};
    for (size_t i = 0; i < hidden->count; i++) {
        prediction.matmuls[i] =
            estimate_op(machine, hidden->matmuls[i].op, (Conditions){.cold_weights = 1});
        prediction.gaps[hidden->matmuls[i].gap] += prediction.matmuls[i].predicted;
    }
    return prediction;
}

void hidden_describe_gap(const Hidden *hidden, size_t gap, Text *roles) {
    for (size_t i = 0; i < hidden->count; i++) {
        if (hidden->matmuls[i].gap == gap)
            text_join(roles, ", ", "%s", hidden->matmuls[i].role);
    }
}
