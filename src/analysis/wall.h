// Divides the wall time into rows that add up to it: logged ops, sampled functions, and waiting.
#pragma once

#include "profile/profile.h"

typedef struct {
    unsigned wall_class;
    Evidence source;
    const char *name;    // or NULL
    const char *library; // a file, or for a logged op its source; or NULL
    bool is_own_code;    // the user's Python
    const char *product; // the name that people know the library by, or NULL
    double ns;
    double share;
} WallRow;

// The time of one scope.
typedef struct {
    double ns;           // without timestamps, the logged time alone
    ARRAY(WallRow) rows; // largest first
    double by_class[WALL_CLASS_COUNT];
    double unlogged[WALL_CLASS_COUNT]; // the part of that which is not from the log
    double gaps;                       // all of those parts
    double unknown;                    // what neither the log nor a sample shows
    double asleep;                     // known to be waiting, but not for what
    double samples;
    const char *module_library; // that most samples within the modules' ops name, or NULL

    // Of the interpreter's time: what is in functions with a name, and in the user's own of those.
    double named_python;
    double own_python;

    // Time that is lost wherever it falls, between the calls and within them.
    double faults;
    double preempted_between;
    double preempted_within;
} Breakdown;

// Of the busiest stream.
Breakdown breakdown_new(const Profile *profile, Filter filter);
void breakdown_free(Breakdown *breakdown);

// The share of its time that has an op, a function or a cause for waiting.
static inline double breakdown_explained(const Breakdown *breakdown) {
    return 1 - (breakdown->unknown + breakdown->asleep) / breakdown->ns;
}

// The largest row of a class, or NULL. With `unlogged`, only among those that are not from the log.
const WallRow *breakdown_top_row(const Breakdown *breakdown, unsigned wall_class, bool unlogged);

// The rows of one class.
typedef struct {
    unsigned wall_class;
    double ns;
    double share;
    double per_pass; // the mean; these two are NAN without a pattern, and for idle time
    double pass_share;
    const WallRow *top;
    enum { KNOWN_FROM_LOG, KNOWN_FROM_SAMPLES, KNOWN_FROM_BOTH } known_from;
} WallSum;

// The measured passes of one pattern, or other time of one phase.
typedef struct {
    const Pattern *pattern; // or NULL
    Phase phase;
    double passes;
    double ns;
    double share;
    unsigned top_class;
} WallPart;

typedef struct {
    const Structure *structure;
    const Recording *recording; // with its samples, or NULL
    Scope scope;
    double ns;     // NAN without timestamps
    double passes; // within it, or NAN
    double seen;   // the share of the work that the log or the samples show
    Breakdown all;
    Breakdown work; // only with samples

    const Pattern *pattern; // that the figures per pass describe, or NULL
    Breakdown in_pattern;
    ARRAY(WallSum) sums;   // largest first, per pass if there is a pattern
    ARRAY(WallPart) parts; // largest first; they add up to `all`
} Wall;

// From the end of warm-up to the last call; with `whole`, or where nothing tells that, the whole
// run.
Wall wall_new(const Profile *profile, bool whole);
void wall_free(Wall *wall);

// Of the sums from this one on.
WallSum wall_rest(const Wall *wall, size_t first);

// What the table of classes adds up to.
static inline const Breakdown *wall_described(const Wall *wall) {
    return wall->pattern ? &wall->in_pattern : &wall->all;
}
