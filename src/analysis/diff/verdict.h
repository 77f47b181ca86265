// Decides whether a time changed: by enough to matter, and by more than its noise.
#pragma once

#include "analysis/diff/snapshot.h"

enum { BEFORE, AFTER, SIDES };

typedef enum {
    VERDICT_TOO_FEW,
    VERDICT_SAME,
    VERDICT_FASTER,
    VERDICT_SLOWER,
    VERDICT_ADDED,
    VERDICT_REMOVED
} Verdict;

static inline bool verdict_is_one_sided(Verdict verdict) {
    return verdict == VERDICT_ADDED || verdict == VERDICT_REMOVED;
}
static inline bool verdict_is_change(Verdict verdict) {
    return verdict != VERDICT_TOO_FEW && verdict != VERDICT_SAME;
}

// The sum of some entries on each side.
typedef struct {
    double calls[SIDES];
    double total[SIDES];  // ns, all calls
    double steady[SIDES]; // ns per pass; or per call, times the number of calls before
    double steady_calls[SIDES];
    double matched_calls;                   // per call: what to divide `steady` by
    double stretched[SIDES][SERIES_LENGTH]; // each entry's series, stretched to one length
    size_t samples[SIDES];                  // how many of those are distinct in the costliest entry
    double heaviest[SIDES];
    double p_value;     // after the correction for the number of rows; NAN when untested
    double least_shown; // the change that would just have been significant by itself; or NAN
    Verdict verdict;
} Change;

// Adds `scale` times the series, whose mean is `mean`.
void change_add_series(Change *change, int side, const Series *series, double mean, double scale);

// Whether a single sample holds most of a side's time, so that its mean misleads.
bool change_is_one_stall(const Change *change, int side);

typedef struct {
    double threshold; // a fraction
    bool by_run;      // each sample is a run of its own
} Standard;

// Sets the verdicts of changes that are tested together.
void changes_judge(Change *const *changes, size_t count, Standard standard);

// The median of a side's samples, in the unit of `steady`.
double change_median(const Change *change, int side);

// NULL for VERDICT_TOO_FEW.
const char *verdict_name(Verdict verdict);

static inline double change_of(const Change *change) {
    return change->steady[AFTER] - change->steady[BEFORE];
}

// Of the mean, as a fraction of that before.
static inline double change_relative(const Change *change) {
    return ratio(change_of(change), change->steady[BEFORE]);
}
