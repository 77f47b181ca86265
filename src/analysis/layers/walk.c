#include "analysis/layers/walk.h"

#include <sys/param.h>

#include "analysis/layers/matcher.h"

// Calls without a step wait for the next step, to learn their pass. This many wait at most.
enum { MOST_WAITING = CALLS_PER_BLOCK };

typedef struct {
    const Trace *trace;
    const Tokens *tokens;
    const Plan *plan;
    Matcher matcher;
    Visit visits[MOST_WAITING + CALLS_PER_BLOCK];
    size_t count;
    size_t placed; // the visits after these are waiting

    struct {
        int64_t cycle;
        int32_t step;
        int32_t layer;
        uint32_t op;
    } last;            // the latest call with a step
    bool follows_step; // and no call has come since
    uint32_t last_token;
    bool marked; // a pass mark has been seen

    int64_t frontier;
    int64_t stretch_start; // of the latest busy stretch
    int64_t stretch_gap;   // before it
} Walk;

static void measure(Walk *walk, Visit *visit) {
    int64_t start = visit->call.start;
    int64_t end = start + visit->call.duration;
    visit->advance = MAX(0, end - walk->frontier);
    visit->gap = 0;
    if (start > walk->frontier) {
        visit->gap = walk->stretch_gap = start - walk->frontier;
        walk->stretch_start = start;
    } else if (start < walk->stretch_start) {
        visit->gap =
            -MIN(walk->stretch_gap, MIN(walk->stretch_start - start, visit->call.duration));
        walk->stretch_gap += visit->gap;
        walk->stretch_start += visit->gap;
    }
    walk->frontier += visit->advance;
}

static void place(Visit *visit, int64_t cycle, int32_t step, int32_t layer) {
    visit->cycle = cycle;
    visit->step = step;
    visit->layer = layer;
}

// Before the first step, only reorders of that step's own inputs belong to it; the rest is set-up.
static size_t first_input_reorder(const Walk *walk, const Visit *first) {
    const Problem *problem = &trace_op(walk->trace, first->call.op)->problem;
    double wanted[] = {problem->src, problem->weights};
    size_t index = (size_t)(first - walk->visits);
    for (; index > walk->placed; index--) {
        const Op *op = trace_op(walk->trace, walk->visits[index - 1].call.op);
        size_t input = op->problem.src == wanted[0] ? 0 : 1;
        if (op->op_class != CLASS_REORDER || op->problem.src != wanted[input])
            break;
        wanted[input] = -1;
    }
    return index;
}

// Places the waiting calls, now that `next` has a step.
static void place_waiting(Walk *walk, const Visit *next, bool marked) {
    if (walk->last.cycle == NO_CYCLE && !marked)
        walk->placed = first_input_reorder(walk, next);
    bool mid_layer = walk->last.cycle == next->cycle && walk->last.layer == next->layer;
    for (Visit *visit = walk->visits + walk->placed; visit < next; visit++) {
        bool serves = walk->tokens->of_op[visit->call.op] == TOKEN_NONE;
        place(visit, next->cycle, serves ? next->step : NO_STEP,
              serves || mid_layer ? next->layer : NO_LAYER);
    }
}

// The reorder right after an op, of as many elements as it wrote, converts its result.
static bool converts_result(const Walk *walk, const Op *op) {
    const Op *producer = trace_op(walk->trace, walk->last.op);
    const Tensors *tensors = op->tensors;
    bool other_layout = producer->op_class == CLASS_CONVOLUTION && producer->direction == FORWARD &&
                        tensors->src->tag != producer->tensors->dst->tag;
    double written = producer->direction == FORWARD            ? producer->problem.dst
                     : producer->direction == BACKWARD_WEIGHTS ? producer->problem.weights
                                                               : producer->problem.src;
    return op->problem.src == written && !other_layout;
}

static void take_mark(Walk *walk, uint32_t token) {
    size_t step = 0;
    if (walk->marked || walk->plan->basis != BASIS_MARKERS)
        matcher_take(&walk->matcher, token, &step);
    walk->follows_step = false;
    walk->last_token = token;
}

// What waits at a boundary belongs to no pass.
static void take_boundary(Walk *walk, uint8_t flags) {
    if (flags & (CALL_NEW_RUN | CALL_PASS_MARK)) {
        bool inside = !(flags & CALL_NEW_RUN) && walk->last.cycle != NO_CYCLE;
        for (; walk->placed < walk->count; walk->placed++)
            walk->visits[walk->placed].cycle = inside ? walk->last.cycle : NO_CYCLE;
    }
    if (flags & CALL_NEW_RUN && walk->plan->basis != BASIS_NONE) {
        matcher_restart(&walk->matcher);
        walk->last.cycle = NO_CYCLE;
        walk->follows_step = walk->marked = false;
        walk->last_token = TOKEN_NONE;
    }
    walk->marked |= (flags & CALL_PASS_MARK) != 0;
    if (flags & CALL_PASS_MARK)
        take_mark(walk, TOKEN_PASS_MARK);
    if (flags & CALL_LAYER_MARK)
        take_mark(walk, TOKEN_LAYER_MARK);
}

static void take_call(Walk *walk, const Call *call) {
    if (call->flags & (CALL_NEW_RUN | CALL_PASS_MARK | CALL_LAYER_MARK))
        take_boundary(walk, call->flags);
    Visit *visit = &walk->visits[walk->count++];
    visit->call = *call;
    visit->own = false;
    measure(walk, visit);
    uint32_t token = walk->tokens->of_op[call->op];
    bool follows_step = walk->follows_step;
    walk->follows_step = false;
    size_t step = (size_t)walk->last.step;
    if (token == TOKEN_NONE && follows_step &&
        converts_result(walk, trace_op(walk->trace, call->op))) {
        place(visit, walk->last.cycle, walk->last.step, walk->last.layer);
        walk->placed = walk->count;
        return;
    }
    bool same_burst = token == TOKEN_TILES && walk->last_token == TOKEN_TILES;
    bool may_match = token != TOKEN_NONE && (walk->marked || walk->plan->basis != BASIS_MARKERS);
    if (!same_burst && !(may_match && matcher_take(&walk->matcher, token, &step) != MATCH_NONE)) {
        place(visit, NO_CYCLE, NO_STEP, NO_LAYER);
        walk->last_token = token == TOKEN_NONE ? walk->last_token : TOKEN_NONE;
        return;
    }
    place(visit, (int64_t)walk->matcher.cycle, (int32_t)step, walk->plan->placements[step].layer);
    visit->own = true;
    if (walk->placed + 1 < walk->count)
        place_waiting(walk, visit, walk->marked);
    walk->placed = walk->count;
    walk->last.cycle = (int64_t)walk->matcher.cycle;
    walk->last.step = (int32_t)step;
    walk->last.layer = walk->plan->placements[step].layer;
    walk->last.op = call->op;
    walk->last_token = token;
    walk->follows_step = true;
}

void walk_stream(const Trace *trace, const Tokens *tokens, const Stream *stream, const Plan *plan,
                 Visitor *visitor, void *context) {
    Walk *walk = alloc_zeroed(1, sizeof *walk);
    walk->trace = trace;
    walk->tokens = tokens;
    walk->plan = plan;
    walk->matcher = matcher_new(plan->steps.items, plan->steps.count, plan->first_step);
    walk->last.cycle = NO_CYCLE;
    walk->frontier = walk->stretch_start = stream->timeline.first;
    Call calls[CALLS_PER_BLOCK];
    bool wanted = true;
    for (uint64_t block = 0; wanted && block < stream->calls.blocks.count; block++) {
        size_t count = calls_read_block(&stream->calls, block, calls, trace->failure);
        for (size_t i = 0; i < count; i++)
            take_call(walk, &calls[i]);
        size_t waiting = block + 1 < stream->calls.blocks.count
                             ? MIN(walk->count - walk->placed, (size_t)MOST_WAITING)
                             : 0;
        wanted = visitor(context, walk->visits, walk->count - waiting);
        memmove(walk->visits, walk->visits + (walk->count - waiting),
                waiting * sizeof *walk->visits);
        walk->count = waiting;
        walk->placed = 0;
    }
    matcher_free(&walk->matcher);
    free(walk);
}
