#include "analysis/layers/depth.h"

#include "analysis/layers/matcher.h"

enum { DEEPEST_MODEL = 256 };

typedef struct {
    uint64_t weights;
    uint64_t sizes;
    bool single_token;
} Layer;

typedef ARRAY(Layer) Layers;

static Layers describe_layers(const Samples *samples, const Samples *layer, size_t first_step) {
    Layers layers = {0};
    Matcher matcher = matcher_new(layer->items, layer->count, first_step);
    for (const Sample *sample = samples->items; sample < samples->items + samples->count;
         sample++) {
        size_t step = 0;
        if (matcher_take(&matcher, sample->token, &step) != MATCH_STEP ||
            (first_step && !matcher.cycle))
            continue;
        ARRAY_EXTEND(layers, matcher.cycle + !first_step);
        Layer *current = &layers.items[layers.count - 1];
        if (sample->token < FIRST_OP_TOKEN)
            continue;
        // Experts get other rows in every layer, so only the first op and attention are looked at.
        if (!current->sizes || sample->op->problem.batched)
            current->sizes += sample->op->problem.identity;
        current->single_token |= sample->op->problem.sequence == 1;
        if (op_is_linear(sample->op) && sample->weights)
            current->weights += token_hash(sample->weights);
    }
    if (layers.count && matcher.next < matcher.length)
        layers.count--;
    matcher_free(&matcher);
    return layers;
}

// Each layer has its own weights, so their addresses recur once per pass. 0 when they do not.
static size_t period_of_weights(const Layers *layers) {
    const Layer *all = layers->items;
    size_t period = 1;
    while (period < layers->count && all[period].weights != all[0].weights)
        period++;
    if (period < 2 || period > DEEPEST_MODEL || !all[0].weights)
        return 0;
    for (size_t i = 0; i < period; i++) {
        for (size_t j = 0; j < i; j++) {
            if (all[i].weights == all[j].weights)
                return 0;
        }
    }
    for (size_t i = period; i < layers->count; i++) {
        if (all[i].weights != all[i - period].weights)
            return 0;
    }
    return period;
}

static size_t common_divisor(size_t a, size_t b) {
    while (b) {
        size_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

// Sizes change only between passes, so the depth divides every stretch of equal sizes. It is taken
// to be their greatest divisor, which needs several changes, or a prefill followed by decoding.
static Depth depth_from_lengths(const Layers *layers) {
    Depth depth = {.basis = BASIS_LAYERS_ONLY};
    size_t changes = 0;
    size_t first_change = 0;
    size_t last_change = 0;
    for (size_t i = 1; i < layers->count; i++) {
        if (layers->items[i].sizes == layers->items[i - 1].sizes)
            continue;
        if (changes++)
            depth.layers = common_divisor(depth.layers, i - last_change);
        else
            first_change = i;
        last_change = i;
    }
    bool decodes =
        changes && !layers->items[0].single_token && layers->items[first_change].single_token;
    if (changes == 1 && decodes && layers->count % first_change == 0)
        depth.layers = first_change;
    else if (changes == 2 && !decodes)
        depth.layers = 0;
    if (depth.layers > 1 && depth.layers <= DEEPEST_MODEL) {
        depth.basis = BASIS_LENGTHS;
        depth.before_first = first_change % depth.layers;
    }
    return depth;
}

Depth depth_find(const Samples *samples, const Samples *layer, size_t first_step) {
    Layers layers = describe_layers(samples, layer, first_step);
    Depth depth = depth_from_lengths(&layers);
    size_t period = layers.count ? period_of_weights(&layers) : 0;
    if (period && period < layers.count) {
        size_t before_first = depth.basis == BASIS_LENGTHS && depth.layers % period == 0
                                  ? depth.before_first % period
                                  : 0;
        depth = (Depth){.basis = BASIS_ADDRESSES, .layers = period, .before_first = before_first};
    } else if (period) {
        depth = (Depth){.basis = BASIS_SINGLE, .layers = period};
    }
    depth.layers_seen = layers.count;
    free(layers.items);
    return depth;
}
