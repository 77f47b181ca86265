// One side of a comparison: what diff needs of a run, from its log or from a saved report.
#pragma once

#include "analysis/keys.h"
#include "analysis/usage.h"

enum { SERIES_LENGTH = 16 };

// The steady time in consecutive batches, in ns: per pass where passes are known, else per call.
// Batches rather than single calls, because neighbouring calls share the machine's moods.
typedef struct {
    double values[SERIES_LENGTH];
    size_t count;
} Series;

typedef struct {
    const Op *op;
    const char *values[KEY_COUNT + 1];
    Tally all;
    Tally steady;
    Series series;
} Entry;

// Its strings live in the trace, or in its own catalog.
typedef struct {
    const char *name;
    ARRAY(Entry) entries; // from a log and without positions: by op id
    double passes;        // steady ones, or NAN
    double logged;
    double span;
    double unlogged;
    double steady_unlogged;
    Series wall; // empty without timestamps
    const char *headers[HEADER_COUNT];
    bool has_positions;
    Catalog catalog;
} Profile;

// With `by_position`, an op has an entry for each place in the pass where it runs.
Profile profile_from_workload(const Workload *workload, const Usage *usage, bool by_position);
void profile_free(Profile *profile);
