#include "analysis/layers/anatomy.h"

#include "analysis/layers/stacks.h"

enum { IMAGE_CHANNELS = 4, WIDEST_EXPANSION = 17, FEED_FORWARD_REACH = 8 };

// Steps of a feed-forward block. `gate` equals `up` when there is one product on the way up.
typedef struct {
    bool found;
    size_t gate;
    size_t up;
    size_t down;
} FeedForward;

static const Op *op_at(const Sample *steps, size_t step) {
    return steps[step].token >= FIRST_OP_TOKEN ? steps[step].op : NULL;
}

static const Problem *linear_at(const Sample *steps, size_t step) {
    const Op *op = op_at(steps, step);
    return op && op_is_linear(op) ? &op->problem : NULL;
}

static OpClass class_at(const Sample *steps, size_t step) {
    return op_at(steps, step) ? steps[step].op->op_class : CLASS_COUNT;
}

static bool is_attention_at(const Sample *steps, size_t step) {
    const Op *op = op_at(steps, step);
    return steps[step].token == TOKEN_TILES ||
           (op && (op->op_class == CLASS_ATTENTION ||
                   (op->op_class == CLASS_MATMUL && (op->problem.batched || !op->problem.known) &&
                    op->op_kind != KIND_PARTITION)));
}

// A gate and an up product can be fused into one of twice the width.
static bool feeds(const Problem *up, const Problem *down) {
    return up && up->m == down->m && up->k == down->n && (up->n == down->k || up->n == 2 * down->k);
}

// The widest product that narrows what one shortly before it widened. The block is a ring.
static FeedForward find_feed_forward(const Sample *steps, size_t count) {
    FeedForward best = {0};
    for (size_t step = 0; step < count; step++) {
        const Problem *down = linear_at(steps, step);
        if (!down || down->k <= down->n || down->k > WIDEST_EXPANSION * down->n)
            continue;
        const Problem *widest = best.found ? linear_at(steps, best.down) : NULL;
        if (widest && widest->k * widest->n > down->k * down->n)
            continue;
        size_t ups = 0;
        for (size_t back = 1; back < count && back <= FEED_FORWARD_REACH && ups < 2; back++) {
            size_t earlier = (step + count - back) % count;
            if (feeds(linear_at(steps, earlier), down))
                best = (FeedForward){true, earlier, ups++ ? best.up : earlier, step};
            else if (linear_at(steps, earlier) &&
                     (ups || steps[earlier].token != steps[step].token))
                break;
        }
    }
    return best;
}

static size_t find_activation(const Sample *steps, size_t count) {
    size_t step = 0;
    while (step < count && !(op_at(steps, step) && op_is_feed_forward_activation(steps[step].op)))
        step++;
    return step;
}

size_t anatomy_find_stem(const Sample *steps, size_t count) {
    size_t stem = count;
    for (size_t step = 0; step < count; step++) {
        const Op *op = op_at(steps, step);
        if (!op || op->op_kind != KIND_CONVOLUTION || op->direction != FORWARD ||
            !op->problem.known || op->problem.channels > IMAGE_CHANNELS)
            continue;
        if (stem < count)
            return count;
        stem = step;
    }
    return stem;
}

bool anatomy_is_transformer_block(const Sample *steps, size_t count) {
    bool marks_of_one =
        find_feed_forward(steps, count).found || find_activation(steps, count) < count;
    for (size_t step = 0; step < count; step++)
        marks_of_one = marks_of_one || is_attention_at(steps, step) ||
                       (op_at(steps, step) && steps[step].op->op_kind == KIND_LAYER_NORM);
    return marks_of_one;
}

// Whether the block's output is as wide as its input, so that it could feed itself.
static bool is_closed_chain(const Sample *steps, size_t count) {
    double input = -1;
    double output = 0;
    for (size_t step = 0; step < count; step++) {
        const Op *op = op_at(steps, step);
        if (op && op->problem.known && (op_is_linear(op) || op->op_class == CLASS_CONVOLUTION)) {
            if (input < 0)
                input = op->op_class == CLASS_CONVOLUTION ? op->problem.channels : op->problem.k;
            output = op->problem.n * op->problem.batch;
        }
    }
    return input == output;
}

// A short repeated block beside a feed-forward pair is attention's loop over heads, not a stack.
static bool is_layer_stack(const Sample *steps, size_t count, const Stack *stack) {
    if (!anatomy_is_transformer_block(steps + stack->start, stack->length))
        return false;
    FeedForward outer = find_feed_forward(steps, count);
    bool beside = outer.found && (outer.down < stack->start || outer.down >= stack_end(stack));
    return stack->length >= 4 || (!beside && stack->length * stack->repeats * 2 >= count &&
                                  (stack->repeats > 2 || stack->length > 1 ||
                                   class_at(steps, stack->start) == CLASS_ACTIVATION));
}

bool anatomy_is_whole_model(const Sample *steps, size_t count) {
    bool whole = anatomy_find_stem(steps, count) < count;
    Stacks stacks = {0};
    if (!whole)
        stacks_find(steps, count, &stacks);
    for (size_t i = 0; i < stacks.count && !whole; i++)
        whole = stacks.items[i].repeats > 1 && is_layer_stack(steps, count, &stacks.items[i]);
    free(stacks.items);
    if (whole || !anatomy_is_transformer_block(steps, count))
        return whole;
    // A cycle that begins within the first of two layers shows neither whole.
    Stack cut = stacks_longest_on_ring(steps, count);
    return cut.length >= 4 && cut.length * cut.repeats * 4 >= count * 3;
}

bool anatomy_could_be_layer(const Sample *steps, size_t count) {
    bool forward = false;
    bool backward = false;
    for (size_t step = 0; step < count; step++) {
        forward = forward || steps[step].op->direction == FORWARD;
        backward = backward || steps[step].op->direction != FORWARD;
    }
    return !(forward && backward) && !anatomy_is_whole_model(steps, count) &&
           (anatomy_is_transformer_block(steps, count) || is_closed_chain(steps, count));
}

static bool is_pointwise(const Sample *steps, size_t step) {
    return class_at(steps, step) == CLASS_CONVOLUTION &&
           steps[step].op->problem.k == steps[step].op->problem.channels;
}

// A bottleneck block begins and ends with a 1x1 convolution.
static size_t bottleneck_start(const Sample *steps, size_t count) {
    size_t start = 0;
    while (start < count &&
           !(is_pointwise(steps, start) && is_pointwise(steps, (start + count - 1) % count)))
        start++;
    return start;
}

size_t anatomy_layer_start(const Sample *steps, size_t count, size_t latest) {
    FeedForward block = find_feed_forward(steps, count);
    size_t last = block.found ? block.down : find_activation(steps, count);
    if (last == count)
        return bottleneck_start(steps, count);
    size_t start = (last + 1) % count;
    for (size_t tried = 0; tried < count && class_at(steps, start) == CLASS_ELEMENTWISE; tried++)
        start = (start + 1) % count;
    // A norm here ends a BERT-like layer or begins a GPT-like one. RMS norms always begin one.
    size_t after_norm = (start + 1) % count;
    bool ends_layer = class_at(steps, start) == CLASS_NORM && !steps[start].op->is.rms;
    return ends_layer && (after_norm <= latest || start > latest) ? after_norm : start;
}

static void name_projections(const Sample *steps, const size_t *linears, size_t count,
                             bool with_output, const char **roles) {
    size_t inputs = count - (with_output && count);
    const Problem *first = count ? linear_at(steps, linears[0]) : NULL;
    if (!first)
        return;
    if (inputs == 3 && linear_at(steps, linears[1])->k == first->k &&
        linear_at(steps, linears[2])->k == first->k) {
        // With grouped queries Q is the wide one. Otherwise only the usual order tells them apart.
        static const char *const names[] = {"K", "V", "V"};
        size_t query = 0;
        for (size_t i = 1; i < 3; i++)
            query =
                linear_at(steps, linears[i])->n > linear_at(steps, linears[query])->n ? i : query;
        for (size_t i = 0, named = 0; i < 3; i++)
            roles[linears[i]] = i == query ? "Q" : names[named++];
    } else if (inputs == 1 && first->n > first->k) {
        roles[linears[0]] = "QKV";
    } else {
        return;
    }
    if (with_output && linear_at(steps, linears[count - 1])->n == first->k)
        roles[linears[count - 1]] = "output projection";
}

static void name_attention(const Sample *steps, size_t end, const char **roles) {
    enum { MOST = 5 };
    size_t linears[MOST];
    size_t count = 0;
    size_t products = 0;
    bool attended = false;
    bool awaits_output = false;
    for (size_t step = 0; step < end; step++) {
        if (is_attention_at(steps, step)) {
            bool is_product = class_at(steps, step) == CLASS_MATMUL;
            roles[step] = !is_product      ? "attention"
                          : products++ % 2 ? "attention values"
                                           : "attention scores";
            if (!attended)
                name_projections(steps, linears, count, false, roles);
            attended = awaits_output = true;
        } else if (class_at(steps, step) == CLASS_SOFTMAX) {
            roles[step] = "attention softmax";
        } else if (linear_at(steps, step) && awaits_output) {
            roles[step] = "output projection";
            awaits_output = false;
        } else if (linear_at(steps, step) && count < MOST) {
            linears[count++] = step;
        }
    }
    if (!attended)
        name_projections(steps, linears, count, true, roles);
}

static size_t count_token(const Sample *steps, size_t count, uint32_t token) {
    size_t found = 0;
    for (size_t step = 0; step < count; step++)
        found += steps[step].token == token;
    return found;
}

// Backward layers and mixtures of experts use the same shapes for other ends, and get no names.
static bool is_plain_forward(const Sample *steps, size_t count, FeedForward block) {
    bool plain =
        block.found && block.gate < block.down && steps[block.down].op->direction == FORWARD &&
        count_token(steps, count, steps[block.down].token) == 1 &&
        count_token(steps, count, steps[block.up].token) == (block.gate == block.up ? 1 : 2);
    for (size_t step = block.down + 1; plain && step < count; step++)
        plain = class_at(steps, step) != CLASS_MATMUL;
    return plain;
}

void anatomy_name_roles(const Sample *steps, size_t count, const char **roles) {
    for (size_t step = 0; step < count; step++) {
        if (class_at(steps, step) == CLASS_NORM)
            roles[step] = "norm";
        if (class_at(steps, step) == CLASS_ACTIVATION)
            roles[step] = "activation";
    }
    FeedForward block = find_feed_forward(steps, count);
    if (!is_plain_forward(steps, count, block))
        return;
    roles[block.gate] = "FFN gate";
    roles[block.up] = steps[block.up].op->problem.n > steps[block.down].op->problem.k
                          ? "FFN gate and up"
                          : "FFN up";
    roles[block.down] = "FFN down";
    name_attention(steps, block.gate, roles);
}

const char *anatomy_outside_role(const Sample *steps, size_t count, size_t step) {
    const Problem *linear = linear_at(steps, step);
    if (step == 0 && anatomy_find_stem(steps, 1) == 0)
        return "stem";
    return step + 1 == count && linear && linear->n > WIDEST_EXPANSION * linear->k ? "logits"
                                                                                   : NULL;
}
