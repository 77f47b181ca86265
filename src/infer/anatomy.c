#include "infer/anatomy.h"

#include "infer/experts.h"
#include "infer/signatures.h"

// Steps between a feed-forward block's first product and its last.
enum { FEED_FORWARD_REACH = 8 };

bool anatomy_attends(const Step *step) {
    return step_class(step) == CLASS_ATTENTION ||
           (step_class(step) == CLASS_MATMUL && step->op->op_kind != KIND_PARTITION &&
            (step->op->problem.batched || !step->op->problem.known));
}

static FeedForward widening_before(StepView view, size_t last) {
    const Problem *down = step_linear(&view.items[last]);
    FeedForward block = {0};
    size_t ups = 0;
    for (size_t at = last;
         down && down->k > down->n && at-- > 0 && last - at <= FEED_FORWARD_REACH;) {
        const Problem *up = step_linear(&view.items[at]);
        if (linear_feeds(up, down) && up->m == down->m)
            block = (FeedForward){true, at, ups++ ? block.up : at};
        else if (step_is_product(&view.items[at]))
            break;
    }
    // Three alike are attention's projections.
    return ups > 2 ? (FeedForward){0} : block;
}

FeedForward anatomy_feed_forward(StepView view, size_t last) {
    const Step *step = &view.items[last];
    if (step->type == STEP_EXPERTS) {
        size_t router = last;
        while (router > 0 && last - router < FEED_FORWARD_REACH &&
               (router == last || !step_is_product(&view.items[router])))
            router--;
        return (FeedForward){true, experts_follow(&view.items[router], step) ? router : last, last};
    }
    // Where its products are not logged, the activation stands for it.
    if (step->type == STEP_OP && (step->op->op_kind == KIND_GATED_MLP ||
                                  (op_is_feed_forward_activation(step->op) && !step->applied)))
        return (FeedForward){true, last, last};
    return widening_before(view, last);
}

BlockTraits anatomy_traits(StepView view) {
    BlockTraits traits = {0};
    for (size_t at = 0; at < view.count; at++) {
        const Step *step = &view.items[at];
        if (!step->op)
            continue;
        bool gradient = step->op->direction != FORWARD || op_is_weight_gradient(step->op);
        traits.attention |= anatomy_attends(step);
        traits.feed_forward = traits.feed_forward || anatomy_feed_forward(view, at).found;
        traits.layer_norm |= step->op->op_kind == KIND_LAYER_NORM;
        traits.convolution |= step_class(step) == CLASS_CONVOLUTION;
        traits.forward |= !gradient;
        traits.gradient |= gradient;
    }
    return traits;
}

// A norm here ends a BERT-like layer or begins a GPT-like one. RMS norms always begin one.
bool anatomy_layer_ends(StepView view, size_t next) {
    if (next < view.count && step_class(&view.items[next]) == CLASS_ELEMENTWISE)
        return false;
    size_t end = next;
    if (end && step_class(&view.items[end - 1]) == CLASS_NORM && !view.items[end - 1].op->is.rms)
        end--;
    while (end && next - end < FEED_FORWARD_REACH &&
           step_class(&view.items[end - 1]) == CLASS_ELEMENTWISE)
        end--;
    return end && anatomy_feed_forward(view, end - 1).found;
}

// Without a sign, layers end where the repeat does: it is the first block of a stage that differs,
// and at its beginning.
size_t anatomy_layer_start(StepView view, const Repeat *repeat, bool cut) {
    size_t slack = (repeat->end - repeat->start) % repeat->period;
    for (size_t at = repeat->start; at < repeat->start + repeat->period; at++) {
        if (view.items[at].type == STEP_LAYER_MARK)
            return at;
    }
    for (size_t tried = 0; tried < repeat->period; tried++) {
        size_t offset = tried <= slack ? slack - tried : tried;
        size_t start = repeat->start + offset;
        // Beyond the slack it costs a layer, which was none if it ended in attention.
        if (anatomy_layer_ends(view, start + repeat->period) &&
            (tried <= slack || cut ||
             (anatomy_attends(&view.items[repeat->start + slack + repeat->period - 1]) &&
              start + 2 * repeat->period <= repeat->end)))
            return start;
    }
    return repeat->start ? repeat->start + slack : 0;
}

bool anatomy_is_trivial(const Step *step) {
    return step->type == STEP_OP && !step_is_product(step) && step_class(step) != CLASS_NORM &&
           step_class(step) != CLASS_SOFTMAX && !op_is_feed_forward_activation(step->op) &&
           rule_applies(RULE_TRIVIAL_OP);
}

bool anatomy_is_layer(StepView unit, BlockTraits model) {
    BlockTraits own = anatomy_traits(unit);
    size_t attending = 0;
    while (attending < unit.count && anatomy_attends(&unit.items[attending]))
        attending++;
    if (attending == unit.count ||
        (unit.count == 1 && (step_is_product(unit.items) || anatomy_is_trivial(unit.items))))
        return false;
    return own.convolution || own.gradient ||
           (own.attention >= model.attention && own.feed_forward >= model.feed_forward);
}

static double input_width(const Step *step) {
    return step_class(step) == CLASS_CONVOLUTION ? step->op->problem.channels
           : step_linear(step)                   ? step->op->problem.k
                                                 : 0;
}

// A convolution that runs as a BLAS product has its channels as the rows.
static bool makes_width(StepView view, double width, bool as_rows) {
    FOR_EACH (step, view) {
        const Problem *problem = input_width(step) > 0 ? &step->op->problem : NULL;
        if (problem && (problem->n * problem->batch == width ||
                        (as_rows && step_linear(step) && problem->m == width)))
            return true;
    }
    return false;
}

size_t anatomy_stem(StepView view) {
    const Step *stem = NULL;
    FOR_EACH (step, view) {
        if (step_class(step) == CLASS_CONVOLUTION && step->op->direction == FORWARD &&
            input_width(step) > 0 && (!stem || input_width(step) < input_width(stem)))
            stem = step;
    }
    const Problem *problem = stem ? &stem->op->problem : NULL;
    return problem && problem->batch == 1 && problem->n > problem->channels &&
                   !makes_width(view, problem->channels, problem->channels > 1)
               ? (size_t)(stem - view.items)
               : view.count;
}

bool anatomy_is_closed(StepView view) {
    FOR_EACH (step, view) {
        if (input_width(step) > 0 && !makes_width(view, input_width(step), false))
            return false;
    }
    return true;
}
