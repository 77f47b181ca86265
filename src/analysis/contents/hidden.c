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
    bool known;
} Places;

// Of the ops that qualify, the widest; and of its sizes, the one with the most steady calls.
static const Op *find_source(const Trace *trace, const Usage *usage, bool activation,
                             bool *sizes_vary) {
    const Op *best = NULL;
    for (size_t id = 0; id < trace_op_count(trace); id++) {
        const Op *op = trace_op(trace, id);
        bool qualifies = activation ? op_is_feed_forward_activation(op)
                                    : op->op_kind == KIND_LAYER_NORM && op->problem.known;
        if (!qualifies || !usage->ops[id].steady.count || op->problem.src <= 0)
            continue;
        *sizes_vary |= best && op->problem.n == best->problem.n && op->problem.m != best->problem.m;
        if (!best || op->problem.n > best->problem.n ||
            (op->problem.n == best->problem.n &&
             usage->ops[id].steady.count > usage->ops[best->id].steady.count))
            best = op;
    }
    return best;
}

static Places find_places(const Structure *structure, const Op *activation) {
    const Outline *outline = structure->main->outline;
    for (size_t s = 0; activation && structure->timed && s < outline->stacks.count; s++) {
        const Stack *stack = &outline->stacks.items[s];
        const SlotStats *slots = structure->main->slots + stack->first_slot;
        size_t at = stack->length;
        size_t first_attention = stack->length;
        size_t last_attention = 0;
        for (size_t i = 0; i < stack->length; i++) {
            const Op *op = slots[i].op;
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
        bool attends = first_attention < stack->length;
        Places places = {attends ? first_attention : attention_end,
                         attends ? (last_attention + 1) % stack->length : attention_end, at,
                         (at + 1) % stack->length, true};
        size_t *all[] = {&places.projections, &places.values, &places.up, &places.down};
        for (size_t i = 0; i < COUNT_OF(all); i++) {
            // A layer marker has no time of its own; the op after it has the gap.
            *all[i] =
                stack->first_slot + (slots[*all[i]].op ? *all[i] : (*all[i] + 1) % stack->length);
        }
        // MKL calls have no timestamps, so the gaps next to them cannot be told apart.
        for (size_t i = 0; i < stack->length; i++) {
            if (slots[i].op && slots[i].op->is.blas)
                places.projections = places.values = stack->first_slot + attention_end;
        }
        return places;
    }
    return (Places){0};
}

static void add_matmul(Hidden *hidden, const Structure *structure, const char *role, const Op *op,
                       size_t slot) {
    HiddenMatmul *matmul = &hidden->matmuls[hidden->count++];
    *matmul = (HiddenMatmul){role, op, 0};
    hidden->flops_per_layer += op_flops(op);
    if (!structure)
        return;
    while (matmul->gap < hidden->gap_count && hidden->gaps[matmul->gap].slot != slot)
        matmul->gap++;
    if (matmul->gap == hidden->gap_count)
        hidden->gaps[hidden->gap_count++] =
            (HiddenGap){slot, structure->main->slots[slot].op,
                        sketch_median(&structure->main->slots[slot].gap), 0};
    hidden->gaps[matmul->gap].flops += op_flops(op);
}

static void rebuild_layer(Hidden *hidden, const Structure *structure, Places places,
                          const ModelConfig *config, bool with_attention) {
    Catalog *catalog = &hidden->catalog;
    double rows = hidden->batch * hidden->tokens;
    double width = hidden->width;
    double heads = config->heads > 0                   ? config->heads
                   : fmod(width, USUAL_HEAD_SIZE) == 0 ? width / USUAL_HEAD_SIZE
                                                       : 1;
    double head = config->head_size > 0 ? config->head_size : fmax(1, round(width / heads));
    double keys = head * (config->key_value_heads > 0 ? config->key_value_heads : heads);
    structure = places.known ? structure : NULL;
    add_matmul(hidden, structure, "Q", synthetic_matmul(catalog, 1, rows, width, heads * head),
               places.projections);
    add_matmul(hidden, structure, "K", synthetic_matmul(catalog, 1, rows, width, keys),
               places.projections);
    add_matmul(hidden, structure, "V", synthetic_matmul(catalog, 1, rows, width, keys),
               places.projections);
    if (with_attention) {
        add_matmul(
            hidden, structure, "attention scores",
            synthetic_matmul(catalog, hidden->batch * heads, hidden->tokens, head, hidden->tokens),
            places.projections);
        add_matmul(
            hidden, structure, "attention values",
            synthetic_matmul(catalog, hidden->batch * heads, hidden->tokens, hidden->tokens, head),
            places.values);
    }
    add_matmul(hidden, structure, "output projection",
               synthetic_matmul(catalog, 1, rows, heads * head, width), places.values);
    const Op *up = synthetic_matmul(catalog, 1, rows, width, hidden->feed_forward);
    // The activation follows the gate, and the product beside the gate comes after it.
    if (config->gated)
        add_matmul(hidden, structure, "FFN gate", up, places.up);
    add_matmul(hidden, structure, "FFN up", up, config->gated ? places.down : places.up);
    add_matmul(hidden, structure, "FFN down",
               synthetic_matmul(catalog, 1, rows, hidden->feed_forward, width), places.down);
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
    const Structure *structure = profile->main;
    rebuild_layer(&hidden, structure,
                  hidden.sizes_vary ? (Places){0} : find_places(structure, activation), config,
                  !contents->has_attention_products);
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
            estimate_op(machine, hidden->matmuls[i].op, (Conditions){.cold_weights = true});
        prediction.gaps[hidden->matmuls[i].gap] += prediction.matmuls[i].predicted;
    }
    return prediction;
}

void hidden_describe_gap(const Hidden *hidden, size_t gap, Text *roles) {
    for (size_t i = 0; i < hidden->count; i++) {
        if (hidden->matmuls[i].gap == gap) {
            text_separate(roles, ", ");
            text_add(roles, hidden->matmuls[i].role);
        }
    }
}
