// One side of a comparison: what diff needs of a run, from its log or from a saved report.
#pragma once

#include "base/stats.h"
#include "profile/batches.h"

typedef struct {
    const char *name;
    double passes; // those that are judged, or NAN
    bool steady;   // a prefill is judged as a whole, but is no part of the steady state
    Series logged;
    Series wall; // empty without timestamps
} SnapshotPattern;

// An op's calls in one pattern.
typedef struct {
    const Op *op;
    int pattern; // NO_PATTERN for those outside the steady state
    const char *values[KEY_COUNT];
    Tally all;
    Tally steady;
    Series series;
} Entry;

// Its ops and strings live in the trace, or in its own catalogs.
typedef struct {
    const char *name;
    size_t runs; // if it is a pool of them, whose series have a value per run; else 0
    ARRAY(SnapshotPattern) patterns;
    ARRAY(Entry) entries; // from a log: in the order of their ops
    double passes;        // steady ones, or NAN
    double logged;
    double elapsed;
    double unlogged;
    double steady_unlogged;
    double unexplained; // logged, beside the patterns
    double idle;
    bool sampled;
    double sample_period;                    // the longest
    double by_class[WALL_CLASS_COUNT];       // unlogged ns per steady pass, if it was sampled
    Series classes_by_run[WALL_CLASS_COUNT]; // the same, in a pool
    const char *headers[HEADER_COUNT];

    Catalog catalog;
    Catalog adopted;
} Snapshot;

// The printable form of `text`, which lives as long as the snapshot.
static inline const char *snapshot_keep(Snapshot *snapshot, const char *text) {
    return interner_printable(&snapshot->catalog.strings, slice_of(text));
}

// An op has an entry for each of its places that `by` tells apart.
Snapshot snapshot_from_profile(const Profile *profile, const KeyList *by);
void snapshot_free(Snapshot *snapshot);

// Adds a pattern's series to that of the mean pass, which is as long as the longest.
void snapshot_mix_in(const Snapshot *snapshot, int pattern, const Series *series, Series *mixed);

// Takes over the trace's ops and strings, so that it outlives the trace, which can then only be
// freed.
void snapshot_adopt(Snapshot *snapshot, Trace *trace);

static inline double snapshot_idle_per_pass(const Snapshot *snapshot) {
    return snapshot->idle / snapshot->passes;
}
