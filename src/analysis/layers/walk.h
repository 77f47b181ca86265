// Goes through a stream's calls in order, and says where in the plan each one belongs.
#pragma once

#include "analysis/layers/plan.h"

enum { NO_CYCLE = -1, NO_STEP = -1 };

typedef struct {
    Call call;
    int64_t advance; // how far it moved the end of the stream's timeline
    int64_t gap;     // the unlogged part of that; negative when it covers an earlier gap
    int64_t cycle;   // NO_CYCLE during set-up and between passes
    int32_t step;    // NO_STEP for a call that the plan does not have
    int32_t layer;
    bool own; // it is the step's own op, not a reorder that serves it
} Visit;

// Receives the calls a batch at a time. Returns false to end the walk.
typedef bool Visitor(void *context, const Visit *visits, size_t count);

void walk_stream(const Trace *trace, const Tokens *tokens, const Stream *stream, const Plan *plan,
                 Visitor *visitor, void *context);
