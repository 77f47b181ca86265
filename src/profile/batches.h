// The time of groups over the course of a run, for tests of significance.
#pragma once

#include "profile/profile.h"

enum { SERIES_LENGTH = 16 };

// Time in consecutive batches, in ns: per pass where passes are known, else per call. Batches
// rather than single calls, because neighbouring calls share the machine's moods.
typedef struct {
    double values[SERIES_LENGTH];
    size_t count;
    double mean; // of the passes or calls; the batches differ in size
} Series;

// Sets the mean from the values, which are of this many passes or calls.
void series_set_mean(Series *series, double periods);

typedef struct {
    Series logged;
    Series wall;
} GroupSeries;

// Walks the threads again. Each group of `patterns` is all the slices of some passes, and `ops`
// divides their calls. The series must be zeroed.
void batches_fill(const Profile *profile, bool by_call, const Groups *patterns,
                  GroupSeries *of_patterns, const Groups *ops, Series *of_ops);
