// A trace together with the structure of each of its streams: what the reports start from.
#pragma once

#include "analysis/structure/structure.h"

typedef struct {
    const Trace *trace;
    OpToken *tokens;
    Spool *spool;
    Error *failure;
    ARRAY(Structure) structures; // as the trace's streams
} Workload;

// The trace must have kept its calls, and must outlive the workload. `failure` is set if the calls
// cannot be read back, now or in a later walk.
Workload workload_new(const Trace *trace, size_t layers_hint, Error *failure);
void workload_free(Workload *workload);

static inline Setting workload_setting(const Workload *workload) {
    return (Setting){workload->trace, workload->tokens, workload->spool, workload->failure, 0};
}

// Steady passes of all streams; NAN unless all steady work is in passes that can be counted.
double workload_steady_passes(const Workload *workload);

// The stream with the most logged time, or NULL when there is none.
const Structure *workload_main_stream(const Workload *workload);

// Its main pattern, or NULL.
const Pattern *workload_main_pattern(const Workload *workload);
