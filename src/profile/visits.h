// Goes through a stream's calls in order, each with its place in the segments.
#pragma once

#include "profile/keys.h"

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

void walk_route(const Route *route, Visitor *visitor, void *context);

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

const char *op_key_value(const Op *op, uint8_t purpose, Key key);
