#include "analysis/workload.h"

typedef struct {
    const Structure *structure;
    PhasedVisitor *visitor;
    void *context;
    size_t change; // the phase change in force
} Phasing;

Workload workload_new(const Trace *trace, size_t layers_hint) {
    Workload workload = {.trace = trace, .tokens = tokens_new(trace)};
    for (size_t i = 0; i < trace->streams.count; i++)
        ARRAY_PUSH(workload.structures, structure_measure(trace, &workload.tokens,
                                                          trace->streams.items[i], layers_hint));
    return workload;
}

void workload_free(Workload *workload) {
    for (size_t i = 0; i < workload->structures.count; i++)
        structure_free(&workload->structures.items[i]);
    free(workload->structures.items);
    tokens_free(&workload->tokens);
}

static Phase phase_of_cycle(Phasing *phasing, int64_t cycle) {
    const Structure *structure = phasing->structure;
    if (structure->plan.basis == BASIS_NONE)
        return PHASE_STEADY;
    if (cycle == NO_CYCLE || !structure->phases.count)
        return PHASE_OUTSIDE;
    while (phasing->change + 1 < structure->phases.count &&
           structure->phases.items[phasing->change + 1].first_cycle <= cycle)
        phasing->change++;
    return structure->phases.items[phasing->change].phase;
}

static bool split_by_cycle(void *context, const Visit *visits, size_t count) {
    Phasing *phasing = context;
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && visits[end].cycle == visits[first].cycle)
            end++;
        if (!phasing->visitor(phasing->context, phase_of_cycle(phasing, visits[first].cycle),
                              visits + first, end - first))
            return false;
    }
    return true;
}

void workload_walk(const Workload *workload, const Structure *structure, PhasedVisitor *visitor,
                   void *context) {
    Phasing phasing = {structure, visitor, context, 0};
    walk_stream(workload->trace, &workload->tokens, structure->stream, &structure->plan,
                split_by_cycle, &phasing);
}

double workload_steady_passes(const Workload *workload) {
    double passes = 0;
    for (size_t i = 0; i < workload->structures.count; i++) {
        const Structure *structure = &workload->structures.items[i];
        passes += plan_knows_passes(&structure->plan)
                      ? (double)structure->phase_counts[PHASE_STEADY]
                      : NAN;
    }
    return passes > 0 ? passes : NAN;
}

const Structure *workload_main_stream(const Workload *workload) {
    const Structure *chosen = NULL;
    for (size_t i = 0; i < workload->structures.count; i++) {
        const Structure *structure = &workload->structures.items[i];
        if (!chosen || structure->stream->logged.ns > chosen->stream->logged.ns)
            chosen = structure;
    }
    return chosen;
}
