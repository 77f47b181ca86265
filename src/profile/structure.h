// A stream's patterns, passes and layers, with their times.
#pragma once

#include "profile/generation.h"
#include "profile/overlap.h"
#include "profile/pattern.h"

// Single passes are kept for the start of a log only, so that memory stays bounded.
enum { PASSES_KEPT = 1000, LAYER_TIMES_KEPT = 20000 };

typedef struct Profile Profile;

struct Structure {
    const Profile *profile;
    const Stream *stream;
    Route route;
    bool timed; // without timestamps, "wall" times are only the logged calls laid end to end
    bool hint_conflicts; // the log shows another depth than the one given

    ARRAY(Pattern) patterns;       // as the segments number them
    ARRAY(const Pattern *) ranked; // most logged time first
    const Pattern *main;           // most steady time; one without passes when there is none
    const Pattern *busiest;        // most time after warm-up, which tables per pass describe; or
                                   // NULL. The pattern that the options name is both
    Bins bins;

    // These two and the patterns' calls are all the stream's calls.
    Tally setup;
    Tally unexplained;
    double idle; // NAN without timestamps
    uint64_t phase_counts[PHASE_COUNT];
    uint64_t layers_seen;
    Overlap overlap;
    double threads_at_once; // on average, while they work; NAN with one thread
    uint64_t warm_up_until; // the last line before the first steady call
    ARRAY(Pass) passes;
    Generation generation;
    Arena arena;
};

// Two steps make a structure, which must not move: finding its passes, and then the walk.
void structure_find(Structure *structure, const Profile *profile, const Stream *stream);
void structure_measure(Structure *structure);
void structure_free(Structure *structure);
void structure_free_times(Structure *structure); // all but its route

static inline Withdrawal structure_withdrawal(const Structure *structure) {
    return structure->route.segments.withdrawal;
}

static inline bool structure_has_spans(const Structure *structure) {
    return route_has_spans(&structure->route);
}

// Whether anything says how long the stream took.
static inline bool structure_has_clock(const Structure *structure) {
    return stream_recording(structure->stream) || structure->stream->stamped_calls;
}

// A time with its gaps, which is unknown without timestamps.
static inline double structure_wall(const Structure *structure, double ns) {
    return structure->timed ? ns : NAN;
}

// The main pattern, if it has measured passes that can be counted; else NULL.
static inline const Pattern *structure_counted_main(const Structure *structure) {
    return pattern_knows_passes(structure->main) && structure->main->pass_wall.count
               ? structure->main
               : NULL;
}

// `wanted`, or SCOPE_ALL if the stream has no time in that.
Scope structure_scope(const Structure *structure, Scope wanted);

// Whether it has passes, and those of all its patterns can be counted.
bool structure_knows_passes(const Structure *structure);

// Complete passes of all patterns; NAN when they are unknown.
double structure_passes(const Structure *structure);

// Of the logged time. Where nothing repeats, all of it is.
double structure_unexplained_share(const Structure *structure);

// `pattern` may be NO_PATTERN.
const char *phase_name(const Structure *structure, int pattern, Phase phase);

// The kept measured pass of the pattern that is nearest to its median, or NULL.
const Pass *structure_median_pass(const Structure *structure, const Pattern *pattern);
