// A trace together with the structure of each of its streams: what the reports start from.
#pragma once

#include "profile/structure.h"

typedef struct {
    const Trace *trace;
    OpSignature *signatures;
    Spool *spool;
    Error *failure;
    ARRAY(Structure) structures; // as the trace's streams
} Profile;

// The trace must have kept its calls, and must outlive the workload. `failure` is set if the calls
// cannot be read back, now or in a later walk.
Profile profile_new(const Trace *trace, size_t layers_hint, Error *failure);
void profile_free(Profile *profile);

static inline Setting profile_setting(const Profile *profile) {
    return (Setting){profile->trace, profile->signatures, profile->spool, profile->failure, 0};
}

// Steady passes of all streams; NAN unless all steady work is in passes that can be counted.
double profile_steady_passes(const Profile *profile);

// The stream with the most logged time, or NULL when there is none.
const Structure *profile_main_thread(const Profile *profile);

// Its main pattern, or NULL.
const Pattern *profile_main_pattern(const Profile *profile);
