#include "analysis/layers/cycles.h"

#include <sys/param.h>

typedef struct {
    const Trace *trace;
    const Plan *plan;
    CycleHandler *handler;
    void *context;
    Cycle cycle; // open while it has calls
    StepTimes *steps;
    LayerTimes *layers;
    int64_t lead_gap;
    bool many_tokens;
    bool run_is_new;
    Tally setup;
} Summing;

// The pause between passes comes before the first layer when no op does. The layer keeps as much
// of it as the next layer has before its own first op.
static void trim_lead_gap(Summing *summing) {
    const Plan *plan = summing->plan;
    const Stack *stack = plan->stacks.items;
    size_t first = plan->steps.items[0].token == TOKEN_PASS_MARK;
    if (!plan->stacks.count || stack->repeats < 2)
        return;
    // MKL's calls have no timestamps, so the pause shows at the first of oneDNN's.
    bool hidden = false;
    for (; first < stack->start + stack->length; first++) {
        const Sample *step = &plan->steps.items[first];
        if (!token_is_mark(step->token) && step->op->source != SOURCE_MKL)
            break;
        hidden |= !token_is_mark(step->token);
    }
    if (first < stack->start || first == stack->start + stack->length)
        return;
    int64_t excess = summing->steps[first].gap - summing->steps[first + stack->length].gap;
    excess = hidden ? excess : MIN(summing->lead_gap, excess);
    if (excess > 0) {
        summing->steps[first].gap -= excess;
        summing->layers[0].gap -= excess;
        summing->layers[0].wall -= excess;
    }
}

// `cut` says that the log or its run ends here, so the cycle may be unfinished.
static bool close_cycle(Summing *summing, bool cut) {
    const Plan *plan = summing->plan;
    Cycle *cycle = &summing->cycle;
    if (!cycle->calls)
        return true;
    size_t last = plan->steps.count - 1;
    while (last && token_is_mark(plan->steps.items[last].token))
        last--;
    cycle->complete =
        (!cut || summing->steps[last].calls) && !(cycle->number == 0 && plan->first_step);
    cycle->single_token = cycle->single_token && !summing->many_tokens;
    cycle->steps = summing->steps;
    cycle->layers = summing->layers;
    trim_lead_gap(summing);
    bool wanted = summing->handler(summing->context, cycle);
    memset(summing->steps, 0, plan->steps.count * sizeof *summing->steps);
    memset(summing->layers, 0, plan->layer_count * sizeof *summing->layers);
    cycle->calls = 0;
    return wanted;
}

static void add_visit(Summing *summing, const Visit *visit) {
    Cycle *cycle = &summing->cycle;
    const Op *op = trace_op(summing->trace, visit->call.op);
    int64_t gap = visit->gap;
    if (!cycle->calls) {
        *cycle = (Cycle){.number = visit->cycle,
                         .first_line = visit->call.line,
                         .start = visit->call.start,
                         .first_of_run = summing->run_is_new};
        gap = summing->lead_gap = cycle->first_of_run ? 0 : gap;
        summing->run_is_new = summing->many_tokens = false;
    }
    int64_t advance = visit->advance - (visit->gap - gap);
    cycle->calls++;
    cycle->last_line = visit->call.line;
    cycle->wall += advance;
    cycle->gap += gap;
    cycle->logged += visit->call.duration;
    if (visit->layer != NO_LAYER) {
        LayerTimes *layer = &summing->layers[visit->layer];
        layer->wall += advance;
        layer->gap += gap;
        layer->by_class[op->op_class] += visit->call.duration;
    }
    if (visit->step == NO_STEP) {
        cycle->unplanned++;
        return;
    }
    StepTimes *step = &summing->steps[visit->step];
    step->gap += gap;
    if (!visit->own) {
        step->reorders += visit->call.duration;
        return;
    }
    // A step of several calls is a burst from threads, whose time is what they span.
    step->own += step->calls ? visit->advance - visit->gap : visit->call.duration;
    if (step->calls++)
        return;
    step->op = visit->call.op;
    if (cycle->rows == 0)
        cycle->rows = op->problem.m;
    if (visit->layer != NO_LAYER) {
        summing->layers[visit->layer].steps++;
        cycle->single_token |= op->problem.sequence == 1;
        summing->many_tokens |= op->problem.sequence > 1;
    }
}

static bool add_visits(void *context, const Visit *visits, size_t count) {
    Summing *summing = context;
    for (const Visit *visit = visits; visit < visits + count; visit++) {
        bool new_run = visit->call.flags & CALL_NEW_RUN && summing->plan->basis != BASIS_NONE;
        if ((new_run || (visit->cycle != NO_CYCLE && visit->cycle != summing->cycle.number)) &&
            !close_cycle(summing, new_run))
            return false;
        summing->run_is_new |= new_run;
        if (visit->cycle != NO_CYCLE)
            add_visit(summing, visit);
        else if (summing->run_is_new)
            tally_add(&summing->setup, (Tally){1, visit->call.duration});
    }
    return true;
}

Tally cycles_walk(const Trace *trace, const Tokens *tokens, const Stream *stream, const Plan *plan,
                  CycleHandler *handler, void *context) {
    Summing summing = {
        .trace = trace,
        .plan = plan,
        .handler = handler,
        .context = context,
        .steps = alloc_zeroed(plan->steps.count, sizeof(StepTimes)),
        .layers = alloc_zeroed(plan->layer_count, sizeof(LayerTimes)),
        .run_is_new = true,
    };
    if (plan->steps.count) {
        walk_stream(trace, tokens, stream, plan, add_visits, &summing);
        close_cycle(&summing, true);
    }
    free(summing.steps);
    free(summing.layers);
    return summing.setup;
}
