// A stream's patterns, passes and layers, with their times.
#pragma once

#include "infer/signatures.h"
#include "profile/generation.h"
#include "profile/pattern.h"

// Single passes are kept for the start of a log only, so that memory stays bounded.
enum { PASSES_KEPT = 1000, LAYER_TIMES_KEPT = 20000 };

typedef struct {
    const Thread *thread;
    Route route;
    bool has_gaps; // without timestamps, "wall" times are only the logged calls laid end to end
    bool hint_conflicts; // the log shows another depth than the one given

    ARRAY(Pattern) patterns;       // as the segments number them
    ARRAY(const Pattern *) ranked; // most logged time first
    const Pattern *main;           // most steady time; one without passes when there is none

    // These two and the patterns' calls are all the stream's calls.
    Tally setup;
    Tally unexplained;
    int64_t idle;
    uint64_t phase_counts[PHASE_COUNT];
    uint64_t layers_seen;
    ARRAY(Pass) passes;
    Generation generation;
    Arena arena;
} Structure;

// What finding the structure needs besides the stream.
typedef struct {
    const Trace *trace;
    OpSignature *signatures;
    Spool *spool;
    Error *failure;
    size_t layers_hint; // per pass, or 0
} Setting;

Structure structure_new(const Setting *setting, const Thread *thread);
void structure_free(Structure *structure);

// Shows every pass in order, those that are not kept too, by measuring the stream again.
typedef void PassObserver(void *context, const Pass *pass);
void structure_each_pass(const Structure *structure, const Setting *setting, PassObserver *observer,
                         void *context);

static inline Withdrawal structure_withdrawal(const Structure *structure) {
    return structure->route.segments.withdrawal;
}

static inline bool structure_has_spans(const Structure *structure) {
    return route_has_spans(&structure->route);
}

// Whether it has passes, and those of all its patterns can be counted.
bool structure_knows_passes(const Structure *structure);

// Complete passes of all patterns; NAN when they are unknown.
double structure_passes(const Structure *structure);

// Of the logged time. Where nothing repeats, all of it is.
double structure_unexplained_share(const Structure *structure);

double structure_pattern_share(const Structure *structure, const Pattern *pattern);

// `pattern` may be NO_PATTERN.
const char *phase_name(const Structure *structure, int pattern, Phase phase);

// The kept typical pass of the pattern that is nearest to its median, or NULL.
const Pass *structure_typical_pass(const Structure *structure, const Pattern *pattern);
