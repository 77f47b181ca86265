// The one group-by: selects bins, and sums them by keys.
#pragma once

#include "profile/keys.h"

typedef enum {
    SCOPE_ALL,
    SCOPE_AFTER_WARM_UP, // from its end to the last event
    SCOPE_WORK,          // passes after warm-up, and steady calls outside the passes
    SCOPE_STEADY,        // the same without prefills
    SCOPE_MEASURED,
} Scope;

// A zeroed Filter keeps everything.
typedef struct {
    Scope scope;
    const struct Pattern *pattern; // only its passes, and those of its kind in other streams
    enum { ANY_SLICES, ONLY_CALLS, ONLY_SAMPLES, ONLY_SAMPLES_IN_CALLS } slices;
    const Part *part;
} Filter;

bool filter_keeps_part(Filter filter, const Part *part);

typedef struct {
    BinSet bins; // in the order in which they first came; the Groups own the array
    Cost cost;
} Group;

typedef struct {
    Group *items; // in the order of their first bins
    size_t count;
    size_t capacity;
    Group all;
    KeyList by;
    Interner ids;
} Groups;

Groups group_by(BinSet bins, Filter filter, const KeyList *by);
void groups_free(Groups *groups);
#define AutoGroups AUTO(groups_free) Groups

// The group that the bin's keys belong to, or NULL. The groups must not have been ranked.
const Group *groups_find(const Groups *groups, const Bin *bin);

// Most attributed time first.
void groups_rank(Groups *groups);

// How many passes, or other segments, the parts of its bins have.
double group_segments(const Group *group);

// The sum of what the filter keeps.
Cost bins_cost(BinSet bins, Filter filter);

// The distribution of their calls' times. The caller frees it.
Sketch bins_durations(BinSet bins);

// The costliest call bin of the op with the most time, whatever its batch size and length; or NULL.
// Reorders count only where there is nothing else.
const Bin *bins_top_op(BinSet bins);

static inline const Bin *group_first(const Group *group) {
    return group->bins.items[0];
}

enum { CLASSES_IN_MIX = 3 };

// What some samples show: the classes that have a tenth of them or more, largest first.
typedef struct {
    size_t count;
    uint8_t classes[CLASSES_IN_MIX];
    double shares[CLASSES_IN_MIX];
    const char *function; // that has two thirds of them, or NULL
    uint32_t samples;
    double ns; // that they stand for
} SampleMix;

SampleMix bins_mix(BinSet bins, Filter filter);
