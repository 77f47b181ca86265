// Sets a stream's samples beside its calls, so that no time counts both as logged and as sampled.
#pragma once

#include "profile/profile.h"
#include "profile/visits.h"

// It follows a walk, and must be shown every call of it in order.
typedef struct {
    const Profile *profile;
    const Recording *recording; // NULL when the stream has no samples on its clock
    int64_t origin;
    bool blas_is_logged;
    bool after_estimate; // the call before has only an estimated start
    SampleCursor cursor;
} Gaps;

typedef struct {
    const Function *function;
    int64_t time; // on the stream's timeline
    bool logged;  // it fell within a logged call
} GapSample;

// `structure` may be NULL for a recording without calls. The caller frees the result.
Gaps *gaps_new(const Profile *profile, const Structure *structure);

// Takes the next sample from before the visit's call. When there are none left, go on to the next.
bool gaps_next(Gaps *gaps, const Visit *visit, GapSample *sample);

// The same up to a time, with no call in between.
bool gaps_next_before(Gaps *gaps, int64_t time, GapSample *sample);

// The samples of some gaps, by function. A zeroed one is empty.
typedef struct {
    uint32_t by_class[WALL_CLASS_COUNT];
    uint32_t count;
    const Function *usual; // the most frequent, if it has a `lead` over all the others
    uint32_t lead;
} Filling;

void filling_add(Filling *filling, const Function *function);

// "elementwise 60%, interpreter 25%", or "" without samples.
Label filling_label(const Filling *filling);
