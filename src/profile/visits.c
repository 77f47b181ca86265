#include "profile/visits.h"

#include <sys/param.h>

typedef struct {
    const Route *route;
    Event calls[EVENTS_PER_BLOCK];
    Visit visits[EVENTS_PER_BLOCK];
    StepSpan stretches[STEP_SPANS_PER_BLOCK];
    size_t stretch_count;
    size_t next_stretch;
    size_t next_block;

    Segment segment;
    bool awaits_timestamp;
    bool restarted;
    bool carries_restart;
    bool run_has_pass;
    int64_t passes;
    int64_t layers;
    uint64_t in_run[MOST_PATTERNS]; // passes so far

    const Span *open[DEEPEST_SPAN + 1]; // by depth, after a NULL
    size_t depth;
    bool pass_is_timed; // by its span

    int64_t frontier;
    bool has_overlaps;
    Coverage coverage; // only then
} Walk;

static void measure(Walk *walk, Visit *visit, const Event *call) {
    int64_t end = call->start + call->duration;
    visit->advance = MAX(0, end - walk->frontier);
    visit->gap = visit->advance - (walk->has_overlaps && call->duration
                                       ? coverage_add(&walk->coverage, call->start, end)
                                       : call->duration);
    visit->idle = 0;
    walk->frontier += visit->advance;
}

// Calls without a timestamp follow the one before at once, so a pause shows at the first with one.
static void take_pause(Walk *walk, Visit *visit) {
    const Segment *segment = &walk->segment;
    walk->awaits_timestamp = false;
    if (segment->pattern == NO_PATTERN || visit->gap <= 0)
        return;
    const Pacing *pacing = &walk->route->pacing[segment->pattern];
    visit->idle = segment->first_of_run                ? visit->gap
                  : visit->gap > pacing->longest_pause ? visit->gap - pacing->usual_pause
                                                       : 0;
    visit->gap -= visit->idle;
    visit->advance -= visit->idle;
}

// Between timed spans, all that is not a call is idle time.
static void follow_edge(Walk *walk, Visit *visit) {
    const Route *route = walk->route;
    const Span *edge = &route->trace->spans.all.items[visit->call.op];
    if (!edge->name)
        return;
    bool ends = visit->call.type != EVENT_BEGIN;
    size_t depth = spans_module_of(&route->trace->spans, edge)->depth;
    if (visit->call.line <= route->spans_from || !route_has_spans(route))
        return;
    if (!depth && !ends) {
        walk->pass_is_timed = visit->call.stamped;
        visit->idle = visit->gap;
        visit->advance -= visit->gap;
        visit->gap = 0;
    }
    walk->depth = depth + !ends;
    walk->open[depth + 1] = edge;
}

static void begin_pass(Walk *walk, Segment *segment, SegmentType type) {
    const Outline *outline = &walk->route->segments.patterns.items[segment->pattern].outline;
    uint64_t warm = walk->route->pacing[segment->pattern].warm_passes;
    bool counted = type != SEGMENT_HEADLESS;
    segment->first_of_run = !walk->run_has_pass;
    walk->run_has_pass = true;
    if (basis_knows_passes(outline->basis) && counted)
        segment->pass = walk->passes++;
    if (outline->basis == BASIS_LAYERS_ONLY) {
        segment->first_layer = counted ? walk->layers : -1;
        walk->layers += counted ? (int64_t)outline->layers.count : 0;
    }
    bool cold = walk->in_run[segment->pattern]++ < (walk->restarted ? MIN(warm, 1) : warm);
    segment->measured = type == SEGMENT_PASS && !cold;
    segment->phase = type != SEGMENT_PASS                  ? PHASE_PARTIAL
                     : outline->purpose == PURPOSE_PREFILL ? PHASE_PREFILL
                     : cold                                ? PHASE_WARM_UP
                                                           : PHASE_STEADY;
    segment->steady = segment->phase == PHASE_STEADY;
}

static void begin_segment(Walk *walk, const StepSpan *stretch, const Event *first) {
    Segment *segment = &walk->segment;
    if (first->new_run) {
        memset(walk->in_run, 0, sizeof walk->in_run);
        walk->restarted = true;
        walk->run_has_pass = false;
    }
    bool unexplained = stretch->begins == SEGMENT_UNEXPLAINED;
    *segment = (Segment){segment->index + 1, unexplained ? PHASE_UNEXPLAINED : PHASE_SETUP,
                         stretch->pattern, .pass = -1,
                         .steady = unexplained && walk->route->unexplained_is_steady};
    walk->awaits_timestamp = segment->pattern == NO_PATTERN || !walk->pass_is_timed;
    segment->first_of_run = !walk->run_has_pass && route_has_spans(walk->route);
    if (segment->pattern != NO_PATTERN)
        begin_pass(walk, segment, stretch->begins);
}

static const StepSpan *next_stretch(Walk *walk) {
    if (walk->next_stretch == walk->stretch_count) {
        walk->stretch_count =
            segments_read_block(&walk->route->segments, walk->next_block++, walk->stretches);
        walk->next_stretch = 0;
    }
    return walk->stretch_count ? &walk->stretches[walk->next_stretch++] : NULL;
}

// `stretch` counts down the calls that the current one has left.
static bool walk_block(Walk *walk, size_t count, StepSpan *stretch, Visitor *visitor,
                       void *context) {
    size_t first = 0;
    size_t kept = 0;
    for (size_t at = 0; at < count; at++) {
        Event event = walk->calls[at];
        event.new_run |= walk->carries_restart;
        bool is_marker = event.type != EVENT_CALL && event.span <= LAYER_MARKER_SPAN;
        walk->carries_restart = is_marker && event.new_run;
        if (!is_marker)
            walk->calls[kept++] = event;
    }
    count = kept;
    for (size_t at = 0; at < count; at++, stretch->calls--) {
        Visit *visit = &walk->visits[at];
        visit->opens = !stretch->calls;
        if (visit->opens) {
            const StepSpan *next = next_stretch(walk);
            if (!next || (next->begins && at > first &&
                          !visitor(context, &walk->segment, walk->visits + first, at - first)))
                return false;
            *stretch = *next;
            if (next->begins) {
                begin_segment(walk, next, &walk->calls[at]);
                first = at;
            }
        }
        visit->call = walk->calls[at];
        visit->slot = stretch->slot;
        visit->layer = stretch->layer;
        visit->span = walk->open[walk->depth];
        measure(walk, visit, &walk->calls[at]);
        if (visit_is_edge(visit))
            follow_edge(walk, visit);
        visit->leads = walk->awaits_timestamp && visit->call.stamped;
        if (visit->leads)
            take_pause(walk, visit);
    }
    return count && visitor(context, &walk->segment, walk->visits + first, count - first);
}

void walk_route(const Route *route, Visitor *visitor, void *context) {
    Walk *walk = alloc_zeroed(1, sizeof *walk);
    walk->route = route;
    walk->frontier = route->thread->timeline.first;
    walk->has_overlaps = route->thread->timeline.has_overlaps;
    StepSpan stretch = {0};
    for (uint64_t block = 0;; block++) {
        size_t count =
            events_read_block(&route->thread->events, block, walk->calls, route->segments.failure);
        if (!walk_block(walk, count, &stretch, visitor, context))
            break;
    }
    free(walk);
}

const char *op_key_value(const Op *op, uint8_t purpose, Key key) {
    return key_text(&(Bin){.op = op, .purpose = purpose, .wall_class = op->op_class}, key);
}
