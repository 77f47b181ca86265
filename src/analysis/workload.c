#include "analysis/workload.h"

Workload workload_new(const Trace *trace, size_t layers_hint, Error *failure) {
    Workload workload = {.trace = trace,
                         .tokens = tokens_new(trace),
                         .spool = alloc_zeroed(1, sizeof(Spool)),
                         .failure = failure};
    Setting setting = workload_setting(&workload);
    setting.layers_hint = layers_hint;
    for (size_t i = 0; i < trace->streams.count; i++)
        ARRAY_PUSH(workload.structures, structure_new(&setting, trace->streams.items[i]));
    return workload;
}

void workload_free(Workload *workload) {
    for (size_t i = 0; i < workload->structures.count; i++)
        structure_free(&workload->structures.items[i]);
    free(workload->structures.items);
    free(workload->tokens);
    spool_free(workload->spool);
    free(workload->spool);
}

double workload_steady_passes(const Workload *workload) {
    double passes = 0;
    for (size_t i = 0; i < workload->structures.count; i++) {
        const Structure *structure = &workload->structures.items[i];
        passes += structure_knows_passes(structure) && !structure->route.unexplained_is_steady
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

const Pattern *workload_main_pattern(const Workload *workload) {
    return workload->structures.count ? workload_main_stream(workload)->main : NULL;
}
