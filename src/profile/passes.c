#include "profile/passes.h"

#include <sys/param.h>

#include "profile/profile.h"

// A pattern with many times this many passes takes the medians of its layers and steps from about
// so many, picked at random.
enum { PASSES_SAMPLED = 2000 };

static void add_step(Pattern *pattern, const StepTimes *step) {
    SlotStats *slot = &pattern->slots[step->slot];
    if (!slot->op) {
        slot->op = step->op;
        slot->calls = step->calls;
        slot->stamped = step->stamped;
    }
    sketch_add(&slot->time, step->own);
    sketch_add(&slot->reorders, step->reorders);
    sketch_add(&slot->gap, MAX(0, step->gap));
}

static void close_step(PassTimer *timer) {
    const StepTimes *step = &timer->step;
    if (!step->calls || step->slot == NO_SLOT)
        return;
    if (step->layer != NO_LAYER)
        timer->layers.items[step->layer].steps++;
    if (timer->lead.calls && step->slot == timer->lead.slot && timer->sibling_gap < 0)
        timer->sibling_gap = MAX(0, step->gap);
    if (timer->step_leads)
        timer->lead = *step;
    else if (timer->sampled)
        add_step(timer->pattern, step);
}

// The pause between passes comes before the first layer when no op does. The layer keeps as much
// of it as the next layer has in that place.
static void close_lead(PassTimer *timer) {
    StepTimes *lead = &timer->lead;
    if (lead->calls && lead->layer != NO_LAYER && timer->sibling_gap >= 0 &&
        lead->gap > timer->sibling_gap) {
        timer->layers.items[lead->layer].gap -= lead->gap - timer->sibling_gap;
        timer->layers.items[lead->layer].wall -= lead->gap - timer->sibling_gap;
        lead->gap = timer->sibling_gap;
    }
    if (lead->calls && timer->sampled)
        add_step(timer->pattern, lead);
}

static void add_layers(PassTimer *timer) {
    Pattern *pattern = timer->pattern;
    int64_t outside = timer->pass.wall;
    for (size_t index = 0; index < timer->layers.count; index++) {
        const LayerTimes *times = &timer->layers.items[index];
        LayerStats *stats = &pattern->layers[index];
        if (!times->steps)
            continue;
        outside -= times->wall;
        sketch_add(&stats->wall, MAX(0, times->wall));
        sketch_add(&stats->gap, MAX(0, times->gap));
        stats->flops += times->flops;
        sketch_add(&pattern->layer_busy, MAX(0, times->wall - times->gap));
        for (int op_class = 0; op_class < CLASS_COUNT; op_class++) {
            if (times->by_class[op_class])
                sketch_add(&stats->by_class[op_class], times->by_class[op_class]);
        }
    }
    sketch_add(&pattern->outside_layers, MAX(0, outside));
}

static void add_measured(Pattern *pattern, const Pass *pass) {
    pattern->first_rows = pattern->pass_wall.count ? pattern->first_rows : pass->rows;
    pattern->rows_vary |= pass->rows != pattern->first_rows;
    sketch_add(&pattern->pass_wall, MAX(0, pass->wall));
    sketch_add(&pattern->pass_busy, MAX(0, pass->wall - pass->gap));
    latency_add(&pattern->latency, pass);
}

static void keep_pass(PassTimer *timer) {
    Structure *structure = timer->structure;
    size_t layers = timer->layers.count;
    timer->layer_times_kept += layers;
    if (timer->layer_times_kept <= LAYER_TIMES_KEPT) {
        int64_t *walls = arena_alloc(&structure->arena, layers * sizeof *walls);
        for (size_t layer = 0; layer < layers; layer++)
            walls[layer] = timer->layers.items[layer].wall;
        timer->pass.layer_walls = walls;
    }
    ARRAY_PUSH(structure->passes, timer->pass);
}

// In a pass that is cut, only whole layers count.
static size_t count_layers(const PassTimer *timer) {
    const Outline *outline = timer->pattern->outline;
    size_t seen = 0;
    for (size_t layer = 0; layer < outline->layers.count; layer++) {
        const Stack *stack = &outline->stacks.items[outline->layers.items[layer]];
        size_t steps =
            stack->length - (outline->slots.items[stack->first_slot].type == STEP_LAYER_MARK);
        seen +=
            timer->layers.items[layer].steps >= (timer->pass.phase == PHASE_PARTIAL ? steps : 1);
    }
    return seen;
}

static void close_pass(PassTimer *timer) {
    Structure *structure = timer->structure;
    Pattern *pattern = timer->pattern;
    const Pass *pass = &timer->pass;
    if (!pattern)
        return;
    close_step(timer);
    close_lead(timer);
    if (pattern->outline->purpose == PURPOSE_DECODE && isnan(pass->length)) {
        timer->pass.batch = pass->tokens;
        timer->pass.length = 1;
    }
    if (structure->timed)
        generation_add(&structure->generation, pass, pattern->outline->purpose);
    structure->phase_counts[pass->phase]++;
    structure->layers_seen += count_layers(timer);
    pattern->passes += pass->phase != PHASE_PARTIAL;
    pattern->steady_passes += pass->phase == PHASE_STEADY;
    pattern->steady_wall += pass->phase == PHASE_STEADY ? pass->wall : 0;
    tally_add(&pattern->logged, (Tally){pass->calls, pass->logged});
    if (timer->sampled)
        add_layers(timer);
    if (pass->measured)
        add_measured(pattern, pass);
    if (timer->observer)
        timer->observer(timer->context, pass);
    else if (structure->passes.count < PASSES_KEPT)
        keep_pass(timer);
    timer->pattern = NULL;
}

static void open_pass(PassTimer *timer, const Segment *segment, const TimeSlice *first) {
    const Span *span = trace_span(timer->structure->profile->trace, first->span);
    timer->pattern = &timer->structure->patterns.items[segment->pattern];
    timer->pass = (Pass){segment->index,
                         segment->thread,
                         segment->pass,
                         segment->pattern,
                         segment->phase,
                         segment->measured,
                         .first_line = first->line,
                         .tokens = span->batch * span->length,
                         .batch = span->batch,
                         .length = span->length};
    timer->pattern->is_cold |= segment->measured && segment->first_of_run;
    uint64_t stride =
        timer->structure->route.segments.patterns.items[segment->pattern].passes / PASSES_SAMPLED;
    timer->sampled =
        segment->measured && (stride < 2 || hash_combine(0, segment->index) % stride == 0);
    timer->layers.count = 0;
    ARRAY_EXTEND(timer->layers, timer->pattern->outline->layers.count);
    timer->step.calls = timer->lead.calls = 0;
    timer->sibling_gap = -1;
}

// The first Linear layer of a stack has a row per token.
static void take_size(Pass *pass, const Problem *linear) {
    pass->tokens = linear->m;
    if (isnan(pass->length) && linear->sequence > 0) {
        pass->length = linear->sequence;
        pass->batch = linear->m / linear->sequence;
    }
}

static void add_call(PassTimer *timer, const TimeSlice *slice, LayerTimes *layer) {
    const Profile *profile = timer->structure->profile;
    const Op *op = trace_op(profile->trace, slice->id);
    const OpSignature *signature = &profile->signatures[slice->id];
    Pass *pass = &timer->pass;
    StepTimes *step = &timer->step;
    bool own = signature->hash;
    pass->calls++;
    pass->flops += signature->flops;
    pass->logged += slice->duration;
    // The calls of a burst come from several threads, and its time is what they cover.
    int64_t time = own && step->calls ? slice->busy : slice->duration;
    *(own ? &step->own : &step->reorders) += time;
    if (own && !step->calls++) {
        step->op = op;
        step->stamped = slice->stamped;
        pass->rows = pass->rows > 0 ? pass->rows : op->problem.m;
        if (isnan(pass->tokens) && layer && op_is_linear(op) && !signature->is_tile)
            take_size(pass, &op->problem);
    }
    timer->pattern->unplanned_calls += slice->slot == NO_SLOT;
    if (layer) {
        layer->by_class[signature_class(profile->signatures, op)] += time;
        layer->flops += signature->flops;
    }
}

static void add_slice(PassTimer *timer, const TimeSlice *slice) {
    Pass *pass = &timer->pass;
    if (slice->opens) {
        close_step(timer);
        timer->step = (StepTimes){slice->slot, slice->layer, .op = NULL};
        timer->step_leads = false;
    }
    timer->step_leads |= slice->leads;
    timer->step.gap += slice->gap;
    pass->wall += slice->busy + slice->gap;
    pass->gap += slice->gap;
    pass->end = MAX(pass->end, slice->start + slice->duration);
    LayerTimes *layer = slice->layer == NO_LAYER ? NULL : &timer->layers.items[slice->layer];
    if (layer) {
        layer->wall += slice->busy + slice->gap;
        layer->gap += slice->gap;
    }
    if (slice->type == SLICE_CALL)
        add_call(timer, slice, layer);
    else if (layer)
        layer->steps = MAX(layer->steps, 1);
}

bool passes_add(void *context, const Segment *segment, const TimeSlice *slices, size_t count) {
    PassTimer *timer = context;
    if (segment->index && segment->index != timer->pass.segment)
        close_pass(timer);
    if (segment->pattern == NO_PATTERN)
        return true;
    if (!timer->pattern)
        open_pass(timer, segment, slices);
    for (const TimeSlice *slice = slices; slice < slices + count; slice++)
        add_slice(timer, slice);
    timer->pass.last_line = slices[count - 1].line;
    return true;
}

void passes_finish(PassTimer *timer) {
    close_pass(timer);
    free(timer->layers.items);
}

void passes_show(const Structure *structure, PassObserver *observer, void *context) {
    Structure again = {structure->profile, structure->stream, structure->route,
                       .timed = structure->timed};
    FOR_EACH (pattern, structure->patterns)
        ARRAY_PUSH(again.patterns, pattern_new(pattern->outline));
    PassTimer timer = {&again, observer, context, .layer_times_kept = 0};
    walk(&structure->route, WITHOUT_SAMPLES, passes_add, &timer);
    passes_finish(&timer);
    structure_free_times(&again);
}
