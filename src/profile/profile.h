// A trace with the structure and the sums of each of its streams: what every report starts from.
#pragma once

#include "profile/structure.h"

typedef struct {
    size_t layers_hint;  // per pass, or 0
    const char *pattern; // the name of the one to describe, or NULL
    bool by_thread;      // bins tell threads apart, and not only processes
} ProfileOptions;

struct Profile {
    const Trace *trace;
    ProfileOptions options;
    OpSignature *signatures; // by op
    uint8_t *purposes;       // likewise, a ReorderPurpose
    Spool *spool;
    Interner *texts;
    ARRAY(Structure) structures; // of the trace's streams that have events
    BinSet bins;                 // of them all

    // The stream with the most logged time. In a trace without one, a stand-in that has the
    // samples.
    const Structure *main;
    Structure silent;
    Bin *totals; // where the trace has not kept its events, a bin per op
};

// The trace must outlive the profile. Its `failure` is set if the events cannot be read back, now
// or in a later walk. If it has not kept them, there are only the ops' totals.
Profile *profile_new(const Trace *trace, ProfileOptions options);
void profile_free(Profile *profile);

// The one copy of a text, which lives as long as the profile.
__attribute__((format(printf, 2, 3))) const char *profile_text(const Profile *profile,
                                                               const char *format, ...);

// A bin without calls, which has the keys of an op.
Bin profile_op_bin(const Profile *profile, const Op *op);

// The measured passes of a pattern and of its kind in other streams.
double profile_passes_of(const Profile *profile, const Pattern *pattern);

// The steady work; or with a chosen pattern, its passes after warm-up, though they be prefills.
static inline Filter profile_steady_filter(const Profile *profile) {
    const Pattern *main = profile->main ? profile->main->main : NULL;
    return main && main->is_chosen ? pattern_filter(main) : (Filter){.scope = SCOPE_STEADY};
}

// Steady passes of all streams; NAN unless all steady work is in passes that can be counted.
double profile_steady_passes(const Profile *profile);

// The share of the working time that the log or the samples show. NAN without timestamps.
double profile_seen_share(const Profile *profile);
