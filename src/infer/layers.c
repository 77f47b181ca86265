#include "infer/layers.h"

#include "infer/anatomy.h"

static void add_layer(Layers *layers, StepView pass, size_t first, size_t end) {
    ARRAY_PUSH(*layers, (Layer){first, end - first, view_sum(view_part(pass, first, end - first))});
}

static int by_first(const void *a, const void *b) {
    return ORDER(((const Layer *)a)->first, ((const Layer *)b)->first);
}

static bool has_mixer(StepView pass, size_t first, size_t end) {
    while (first < end && !step_is_product(&pass.items[first]))
        first++;
    return first < end;
}

// Cuts the steps into a transformer's blocks: products that mix, and then a feed-forward block.
// One of these that follows no mixer is part of the block before it, as shared experts are.
static Layers find_blocks(StepView pass, size_t first, size_t end) {
    Layers blocks = {0};
    StepView within = view_part(pass, 0, end);
    size_t start = first;
    for (size_t at = first; at < end; at++) {
        FeedForward block = anatomy_feed_forward(within, at);
        if (!block.found || block.first < start)
            continue;
        if (!has_mixer(pass, start, block.first)) {
            if (!blocks.count)
                continue;
            start = blocks.items[--blocks.count].first;
        }
        size_t next = at + 1;
        while (next < end &&
               (!anatomy_layer_ends(within, next) || (step_class(&pass.items[next]) == CLASS_NORM &&
                                                      anatomy_layer_ends(within, next + 1))))
            next++;
        add_layer(&blocks, pass, start, next);
        start = next;
        at = next - 1;
    }
    return blocks;
}

// Kinds of layer that take turns repeat as one unit.
static void add_unit(Layers *layers, StepView pass, size_t first, size_t end) {
    AUTO_FREE Layers blocks = {0};
    if (!anatomy_traits(view_part(pass, first, end - first)).gradient)
        blocks = find_blocks(pass, first, end);
    for (size_t i = 0; i + 1 < blocks.count; i++) {
        add_layer(layers, pass, first, layer_end(&blocks.items[i]));
        first = layer_end(&blocks.items[i]);
    }
    add_layer(layers, pass, first, end);
}

Layers layers_of_units(StepView pass, size_t unit) {
    Layers layers = {0};
    for (size_t first = 0; first + unit <= pass.count; first += unit)
        add_unit(&layers, pass, first, first + unit);
    return layers;
}

// What comes after the last mark is a layer as far as the one before it went.
static Layers marked_layers(StepView pass) {
    Layers layers = {0};
    size_t first = pass.count;
    for (size_t at = 0; at < pass.count; at++) {
        if (pass.items[at].type != STEP_LAYER_MARK)
            continue;
        if (first < at)
            add_layer(&layers, pass, first, at);
        first = at;
    }
    const Layer *before = layers.count ? &layers.items[layers.count - 1] : NULL;
    bool alike = before && first + before->length <= pass.count &&
                 view_sum(view_part(pass, first, before->length)) == before->kind;
    if (first < pass.count)
        add_layer(&layers, pass, first, alike ? first + before->length : pass.count);
    return layers;
}

static int by_saving(const void *left, const void *right) {
    const Repeat *a = left;
    const Repeat *b = right;
    int order = ORDER(repeat_saving(b), repeat_saving(a));
    return order                    ? order
           : a->period != b->period ? ORDER(a->period, b->period)
                                    : ORDER(a->start, b->start);
}

// The repeats that shorten the pass's description most, each in what the better ones left free.
static void add_stacks(Layers *layers, StepView pass, size_t ring) {
    Repeats repeats = {0};
    BlockTraits model = anatomy_traits(pass);
    bool *taken = alloc_zeroed(pass.count, sizeof *taken);
    repeats_find(pass, 0, pass.count, &repeats);
    repeats_sort(&repeats);
    ARRAY_SORT(repeats, by_saving);
    FOR_EACH (repeat, repeats) {
        size_t end = repeat->end;
        size_t period = repeat->period;
        while (repeat->start < end && taken[repeat->start])
            repeat->start++;
        for (repeat->end = repeat->start; repeat->end < end && !taken[repeat->end];)
            repeat->end++;
        if ((ring && period > ring / 2) || repeat->end - repeat->start < 2 * period)
            continue;
        size_t first = anatomy_layer_start(pass, repeat, ring && !repeat->start);
        if (!anatomy_is_layer(view_part(pass, first, period), model))
            continue;
        for (; first + period <= repeat->end; first += period) {
            add_unit(layers, pass, first, first + period);
            memset(taken + first, true, period);
        }
    }
    FREE_ALL(taken, repeats.items);
    ARRAY_SORT(*layers, by_first);
}

static bool has_kind(const Layers *layers, size_t count, uint32_t kind) {
    while (count && layers->items[count - 1].kind != kind)
        count--;
    return count;
}

// An embedding or a head can come before a block. It begins as its sibling does, or else where the
// model's width does.
static size_t after_prologue(StepView pass, const Layer *block, const Layer *sibling) {
    for (size_t at = block->first;
         sibling && at < layer_end(block) && !anatomy_attends(&pass.items[at]); at++) {
        if (pass.items[at].signature == pass.items[sibling->first].signature)
            return at;
    }
    size_t last = layer_end(block) - 1;
    while (!anatomy_feed_forward(pass, last).found)
        last--;
    const Step *up = &pass.items[anatomy_feed_forward(pass, last).up];
    size_t first = block->first;
    while (
        first < last && step_class(&pass.items[first]) != CLASS_NORM &&
        !anatomy_attends(&pass.items[first]) &&
        !(step_linear(&pass.items[first]) && pass.items[first].op->problem.k == up->op->problem.k))
        first++;
    return first;
}

// Whether the steps before a layer are one like it that reads another width.
static bool is_first_of(StepView pass, size_t first, const Layer *layer) {
    return layer->first - first == layer->length && layer->length > 1 &&
           step_is_product(&pass.items[first]) &&
           view_common(view_after(pass, first + 1), view_after(pass, layer->first + 1)) >=
               layer->length - 1;
}

// Layers that have no equal neighbour, as a dense one before those with experts. A block after the
// last stack is more often the model's head.
static void add_lone_blocks(Layers *layers, StepView pass) {
    size_t stacked = layers->count;
    for (size_t next = 0; next <= stacked; next++) {
        size_t first = next ? layer_end(&layers->items[next - 1]) : 0;
        Layers blocks =
            find_blocks(pass, first, next < stacked ? layers->items[next].first : pass.count);
        for (size_t i = 0; i < blocks.count; i++) {
            const Layer *block = &blocks.items[i];
            size_t start =
                i ? block->first
                  : after_prologue(pass, block, next < stacked ? &layers->items[next] : NULL);
            if (layer_end(block) - start <= MOST_LAYER_OPS &&
                (next < stacked || !stacked || has_kind(layers, stacked, block->kind)))
                add_layer(layers, pass, start, layer_end(block));
        }
        free(blocks.items);
        if (next < stacked && !blocks.count && is_first_of(pass, first, &layers->items[next]))
            add_layer(layers, pass, first, layers->items[next].first);
    }
    layers->count = layers->count > 1 ? layers->count : 0;
    ARRAY_SORT(*layers, by_first);
}

static Layers find_layers(StepView pass, size_t ring) {
    Layers layers = marked_layers(pass);
    if (layers.count)
        return layers;
    add_stacks(&layers, pass, ring);
    if (!anatomy_traits(pass).gradient && rule_applies(RULE_LONE_BLOCKS))
        add_lone_blocks(&layers, pass);
    return layers;
}

Layers layers_find(StepView pass) {
    return find_layers(pass, 0);
}

Layers layers_find_on_ring(StepView unit) {
    AUTO_FREE Step *ring = alloc_zeroed(3 * unit.count, sizeof *ring);
    for (size_t copy = 0; copy < 3; copy++)
        memcpy(ring + copy * unit.count, unit.items, unit.count * sizeof *ring);
    return find_layers((StepView){ring, 3 * unit.count}, unit.count);
}
