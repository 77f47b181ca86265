// A trace together with the structure of each of its streams: what the reports start from.
#pragma once

#include "analysis/layers/structure.h"
#include "analysis/layers/walk.h"

typedef struct {
    const Trace *trace;
    Tokens tokens;
    ARRAY(Structure) structures; // as the trace's streams
} Workload;

// The trace must have kept its calls, and must outlive the workload.
Workload workload_new(const Trace *trace, size_t layers_hint);
void workload_free(Workload *workload);

// Receives calls that share a phase and a cycle. Returns false to end the walk.
typedef bool PhasedVisitor(void *context, Phase phase, const Visit *visits, size_t count);

// In a stream where nothing repeats, every call is steady.
void workload_walk(const Workload *workload, const Structure *structure, PhasedVisitor *visitor,
                   void *context);

// Steady passes of all streams; NAN unless every stream's passes are known.
double workload_steady_passes(const Workload *workload);

// The stream with the most logged time, or NULL when there is none.
const Structure *workload_main_stream(const Workload *workload);
