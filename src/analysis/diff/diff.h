// Compares two runs. Ops are matched on their problem: class, algorithm, direction and sizes.
#pragma once

#include "analysis/diff/pairing.h"
#include "analysis/diff/unlogged.h"

// One problem within a row.
typedef struct {
    uint32_t row;
    const Entry *main[SIDES]; // the costliest of its entries, or NULL
    Change change;
} DiffShape;

typedef struct {
    const char *label; // "sgemm -> inner_product" where one replaced the other
    bool replaces;
    Change change;
    const DiffShape *shapes; // biggest change first
    size_t shape_count;
} DiffRow;

// A whole pass of one pattern: its wall time, or its logged time without timestamps.
typedef struct {
    const char *name;
    double passes[SIDES];
    Change change;
} DiffPattern;

// What fails the gate.
typedef struct {
    enum { REGRESSION_NONE, REGRESSION_IN_PART, REGRESSION_IN_WALL, REGRESSION_IN_LOGGED } where;
    const char *name; // of the row or pattern
} Regression;

typedef struct {
    const Snapshot *sides[SIDES];
    KeyList by;
    Standard standard;
    bool per_pass;
    ARRAY(DiffRow) rows; // biggest change first
    ARRAY(DiffShape) shapes;
    Change logged;
    double shared_calls[SIDES]; // steady ones, of the problems that both sides have
    bool same_work;             // so that those calls measure a run's length
    Change wall;                // with unlogged time; needs timestamps, and passes or the same work
    Change unlogged;            // the wall time less the logged; it gets no verdict
    bool overlaps;              // calls ran at once, so that is less than the time between them
    Regression regression;
    Pairs pairs;
    bool unpaired;               // the runs have passes, but of different patterns
    ARRAY(DiffPattern) patterns; // empty when there is only one
    UnloggedClasses classes;
    Interner labels;
} Diff;

// The profiles must outlive the diff. Both are pools, or neither is.
Diff diff_new(const Snapshot *before, const Snapshot *after, const KeyList *by, double threshold);
void diff_free(Diff *diff);

// Whether the time between passes, which is not judged, moved by the threshold of a pass.
bool diff_idle_differs(const Diff *diff);

// The row whose ops took over this row's work as post-ops, or gave it up; or NULL.
const DiffRow *diff_fused_with(const Diff *diff, const DiffRow *row);

static inline bool diff_has_wall(const Diff *diff) {
    return diff->wall.samples[BEFORE] && diff->wall.samples[AFTER];
}

// The wall time, or else the logged time.
static inline const Change *diff_whole(const Diff *diff) {
    return diff_has_wall(diff) ? &diff->wall : &diff->logged;
}

static inline const Entry *diff_shape_entry(const DiffShape *shape) {
    return shape->main[AFTER] ? shape->main[AFTER] : shape->main[BEFORE];
}

// A side's steady ns per pass, or per call. NAN where the runs cannot be compared.
static inline double diff_steady_time(const Diff *diff, const Change *change, int side) {
    return diff->per_pass ? change->steady[side]
                          : ratio(change->steady[side], change->matched_calls);
}

// Of all a side's logged time, set-up included.
static inline double diff_share(const Diff *diff, const Change *change, int side) {
    return ratio(change->total[side], diff->sides[side]->logged);
}

// NAN where passes are unknown.
static inline double diff_calls_per_pass(const Diff *diff, const Change *change, int side) {
    return ratio(change->steady_calls[side], diff->sides[side]->passes);
}
