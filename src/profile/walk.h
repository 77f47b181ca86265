// Goes through a stream's calls in order, each with its place in the segments.
#pragma once

#include "infer/segments.h"
#include "trace/trace.h"

typedef enum {
    PHASE_SETUP,
    PHASE_UNEXPLAINED,
    PHASE_PARTIAL, // the log begins or ends within it
    PHASE_WARM_UP,
    PHASE_PREFILL,
    PHASE_STEADY, // in a decoder, the decode steps
    PHASE_COUNT,
} Phase;

// How a pattern's passes follow each other.
typedef struct {
    uint64_t warm_passes;  // at the start of the first run; later runs have one, if this has any
    int64_t longest_pause; // before a pass, that is still all its own
    int64_t usual_pause;   // its own part of a longer one. The rest is idle time
} Pacing;

typedef struct {
    uint64_t index;
    SegmentType type;
    int pattern; // NO_PATTERN for set-up and what is unexplained
    Phase phase;
    int64_t pass;        // its number in the stream, or -1
    int64_t first_layer; // where passes are unknown, layers count through the stream; else 0
    bool first_of_run;
    bool typical; // it counts in its pattern's medians
    bool steady;  // it counts as the program's recurring work
} Segment;

typedef struct {
    Event call;
    int64_t advance; // how far it moved the end of the stream's timeline, idle time apart
    int64_t gap;     // the unlogged part of that; negative when it covers an earlier gap
    int64_t idle;
    const Span *span; // the beginning of the innermost one that its time is in, or NULL
    int32_t slot;
    int16_t layer;
    bool opens; // it is the first call of its step
    bool leads; // it has its segment's first timestamp, so its gap holds the pause before that
} Visit;

// Receives calls of one segment. Returns false to end the walk.
typedef bool Visitor(void *context, const Segment *segment, const Visit *visits, size_t count);

typedef struct {
    const Thread *thread;
    const Spans *spans;
    Segments segments;
    Pacing *pacing; // by pattern
    bool unexplained_is_steady;
} Route;

void walk_route(const Route *route, Visitor *visitor, void *context);

static inline bool route_has_spans(const Route *route) {
    return thread_has_spans(route->thread) && !route->segments.withdrawal;
}

// An edge of a span has no op and no duration, only the time before it.
static inline bool visit_is_edge(const Visit *visit) {
    return visit->call.type != EVENT_CALL;
}

// The label of the visit's module: "" for a pass's own work, and NULL outside all spans.
static inline const char *visit_module(const Spans *spans, const Visit *visit) {
    const Module *module = visit->span ? spans_module_of(spans, visit->span) : NULL;
    return !module ? NULL : module->depth ? module->label : "";
}

// A call's layer within its pass, or -1.
static inline int64_t visit_layer(const Segment *segment, const Visit *visit) {
    return visit->layer == NO_LAYER || segment->first_layer < 0
               ? -1
               : segment->first_layer + visit->layer;
}
