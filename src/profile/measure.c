#include "profile/measure.h"

#include <sys/param.h>

typedef struct {
    int32_t slot;
    int32_t layer;
    const Op *op;
    uint32_t calls;
    bool stamped;
    int64_t own;
    int64_t reorders;
    int64_t gap;
} StepTimes;

typedef struct {
    int64_t wall;
    int64_t gap;
    int64_t by_class[CLASS_COUNT];
    size_t steps;
} LayerTimes;

typedef struct {
    const Setting *setting;
    Structure *structure;
    PassObserver *observer;
    void *context;
    size_t layer_times_kept;

    // The open pass, if `pattern` is set.
    Pattern *pattern;
    Pass pass;
    ARRAY(LayerTimes) layers;
    StepTimes step;
    bool step_leads;
    StepTimes lead;      // the step whose gap holds the pause before the pass
    int64_t sibling_gap; // before the same step of the next layer, or -1
} Measuring;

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

static void close_step(Measuring *measuring) {
    const StepTimes *step = &measuring->step;
    if (!step->calls || step->slot == NO_SLOT)
        return;
    if (step->layer != NO_LAYER)
        measuring->layers.items[step->layer].steps++;
    if (measuring->lead.calls && step->slot == measuring->lead.slot && measuring->sibling_gap < 0)
        measuring->sibling_gap = MAX(0, step->gap);
    if (measuring->step_leads)
        measuring->lead = *step;
    else if (measuring->pass.typical)
        add_step(measuring->pattern, step);
}

// The pause between passes comes before the first layer when no op does. The layer keeps as much
// of it as the next layer has in that place.
static void close_lead(Measuring *measuring) {
    StepTimes *lead = &measuring->lead;
    if (lead->calls && lead->layer != NO_LAYER && measuring->sibling_gap >= 0 &&
        lead->gap > measuring->sibling_gap) {
        measuring->layers.items[lead->layer].gap -= lead->gap - measuring->sibling_gap;
        measuring->layers.items[lead->layer].wall -= lead->gap - measuring->sibling_gap;
        lead->gap = measuring->sibling_gap;
    }
    if (lead->calls && measuring->pass.typical)
        add_step(measuring->pattern, lead);
}

static void add_typical(Measuring *measuring) {
    Pattern *pattern = measuring->pattern;
    const Pass *pass = &measuring->pass;
    int64_t outside = pass->wall;
    for (size_t index = 0; index < measuring->layers.count; index++) {
        const LayerTimes *times = &measuring->layers.items[index];
        LayerStats *stats = &pattern->layers[index];
        if (!times->steps)
            continue;
        outside -= times->wall;
        sketch_add(&stats->wall, MAX(0, times->wall));
        sketch_add(&stats->gap, MAX(0, times->gap));
        sketch_add(&pattern->layer_busy, MAX(0, times->wall - times->gap));
        for (int op_class = 0; op_class < CLASS_COUNT; op_class++) {
            if (times->by_class[op_class])
                sketch_add(&stats->by_class[op_class], times->by_class[op_class]);
        }
    }
    pattern->first_rows = pattern->pass_wall.count ? pattern->first_rows : pass->rows;
    pattern->rows_vary |= pass->rows != pattern->first_rows;
    sketch_add(&pattern->outside_layers, MAX(0, outside));
    sketch_add(&pattern->pass_wall, MAX(0, pass->wall));
    sketch_add(&pattern->pass_busy, MAX(0, pass->wall - pass->gap));
    latency_add(&pattern->latency, pass);
}

static void keep_pass(Measuring *measuring) {
    Structure *structure = measuring->structure;
    size_t layers = measuring->layers.count;
    measuring->layer_times_kept += layers;
    if (measuring->layer_times_kept <= LAYER_TIMES_KEPT) {
        int64_t *walls = arena_alloc(&structure->arena, layers * sizeof *walls);
        for (size_t layer = 0; layer < layers; layer++)
            walls[layer] = measuring->layers.items[layer].wall;
        measuring->pass.layer_walls = walls;
    }
    ARRAY_PUSH(structure->passes, measuring->pass);
}

// In a pass that is cut, only whole layers count.
static size_t count_layers(const Measuring *measuring) {
    const Outline *outline = measuring->pattern->outline;
    size_t seen = 0;
    for (size_t layer = 0; layer < outline->layers.count; layer++) {
        const Stack *stack = &outline->stacks.items[outline->layers.items[layer]];
        size_t steps =
            stack->length - (outline->slots.items[stack->first_slot].type == STEP_LAYER_MARK);
        seen += measuring->layers.items[layer].steps >=
                (measuring->pass.phase == PHASE_PARTIAL ? steps : 1);
    }
    return seen;
}

static void close_pass(Measuring *measuring) {
    Structure *structure = measuring->structure;
    Pattern *pattern = measuring->pattern;
    const Pass *pass = &measuring->pass;
    if (!pattern)
        return;
    close_step(measuring);
    close_lead(measuring);
    if (pattern->outline->purpose == PURPOSE_DECODE && isnan(pass->length)) {
        measuring->pass.batch = pass->tokens;
        measuring->pass.length = 1;
    }
    generation_add(&structure->generation, pass, pattern->outline->purpose);
    structure->phase_counts[pass->phase]++;
    structure->layers_seen += count_layers(measuring);
    pattern->passes += pass->phase != PHASE_PARTIAL;
    pattern->steady_passes += pass->phase == PHASE_STEADY;
    pattern->steady_wall += pass->phase == PHASE_STEADY ? pass->wall : 0;
    tally_add(&pattern->logged, (Tally){pass->calls, pass->logged});
    if (pass->typical)
        add_typical(measuring);
    if (measuring->observer)
        measuring->observer(measuring->context, pass);
    else if (structure->passes.count < PASSES_KEPT)
        keep_pass(measuring);
    measuring->pattern = NULL;
}

static void open_pass(Measuring *measuring, const Segment *segment, const Visit *first) {
    const Span *span = first->span;
    measuring->pattern = &measuring->structure->patterns.items[segment->pattern];
    measuring->pass = (Pass){segment->index,
                             segment->pass,
                             segment->pattern,
                             segment->phase,
                             segment->typical,
                             .first_line = first->call.line,
                             .tokens = span ? span->batch * span->length : NAN,
                             .batch = span ? span->batch : NAN,
                             .length = span ? span->length : NAN};
    measuring->layers.count = 0;
    ARRAY_EXTEND(measuring->layers, measuring->pattern->outline->layers.count);
    measuring->step.calls = measuring->lead.calls = 0;
    measuring->sibling_gap = -1;
}

// The first Linear layer of a stack has a row per token.
static void take_size(Pass *pass, const Problem *linear) {
    pass->tokens = linear->m;
    if (isnan(pass->length) && linear->sequence > 0) {
        pass->length = linear->sequence;
        pass->batch = linear->m / linear->sequence;
    }
}

static void add_visit(Measuring *measuring, const Visit *visit) {
    Pass *pass = &measuring->pass;
    StepTimes *step = &measuring->step;
    if (visit->opens) {
        close_step(measuring);
        *step = (StepTimes){visit->slot, visit->layer, .op = NULL};
        measuring->step_leads = false;
    }
    measuring->step_leads |= visit->leads;
    pass->wall += visit->advance;
    pass->end = MAX(pass->end, visit->call.start + visit->call.duration);
    pass->gap += visit->gap;
    step->gap += visit->gap;
    LayerTimes *layer = visit->layer == NO_LAYER ? NULL : &measuring->layers.items[visit->layer];
    if (layer) {
        layer->wall += visit->advance;
        layer->gap += visit->gap;
    }
    if (visit_is_edge(visit)) {
        if (layer)
            layer->steps = MAX(layer->steps, 1);
        return;
    }
    const Op *op = trace_op(measuring->setting->trace, visit->call.op);
    bool own = measuring->setting->signatures[op->id].hash;
    pass->calls++;
    pass->flops += measuring->setting->signatures[op->id].flops;
    pass->logged += visit->call.duration;
    // The calls of a burst come from several threads, and its time is what they span.
    int64_t time = own && step->calls ? visit->advance - visit->gap : visit->call.duration;
    *(own ? &step->own : &step->reorders) += time;
    if (own && !step->calls++) {
        step->op = op;
        step->stamped = visit->call.stamped;
        pass->rows = pass->rows > 0 ? pass->rows : op->problem.m;
        if (isnan(pass->tokens) && layer && op_is_linear(op) &&
            !measuring->setting->signatures[op->id].is_tile)
            take_size(pass, &op->problem);
    }
    measuring->pattern->unplanned_calls += visit->slot == NO_SLOT;
    if (layer) {
        bool tile = own && visit->slot != NO_SLOT &&
                    measuring->pattern->outline->slots.items[visit->slot].type == STEP_ATTENTION;
        layer->by_class[tile ? CLASS_ATTENTION : op->op_class] += time;
    }
}

static bool add_visits(void *context, const Segment *segment, const Visit *visits, size_t count) {
    Measuring *measuring = context;
    Structure *structure = measuring->structure;
    if (segment->index != measuring->pass.segment) {
        close_pass(measuring);
        if (segment->pattern != NO_PATTERN)
            open_pass(measuring, segment, visits);
    }
    for (const Visit *visit = visits; visit < visits + count; visit++) {
        if (measuring->pattern)
            add_visit(measuring, visit);
        else if (!visit_is_edge(visit))
            tally_add(segment->type == SEGMENT_SETUP ? &structure->setup : &structure->unexplained,
                      (Tally){1, visit->call.duration});
        structure->idle += segment->first_of_run ? 0 : visit->idle;
    }
    measuring->pass.last_line = visits[count - 1].call.line;
    return true;
}

void measure_structure(Structure *structure, const Setting *setting, PassObserver *observer,
                       void *context) {
    const Segments *segments = &structure->route.segments;
    for (size_t i = 0; i < segments->patterns.count; i++)
        ARRAY_PUSH(structure->patterns, pattern_new(&segments->patterns.items[i].outline));
    Measuring measuring = {
        .setting = setting, .structure = structure, .observer = observer, .context = context};
    walk_route(&structure->route, add_visits, &measuring);
    close_pass(&measuring);
    for (size_t i = 0; i < structure->patterns.count; i++)
        pattern_finish(&structure->patterns.items[i]);
    free(measuring.layers.items);
}
