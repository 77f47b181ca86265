// Divides the wall time into rows that add up to it: logged ops, sampled functions, and waiting.
#pragma once

#include "analysis/wall/gaps.h"

typedef struct {
    unsigned wall_class;
    Evidence source;
    const char *name;    // or NULL
    const char *library; // a file, or for a logged op its source; or NULL
    const char *product; // the name that people know the library by, or NULL
    double ns;
    double share;
} WallRow;

// The rows of one class.
typedef struct {
    unsigned wall_class;
    double ns;
    double per_pass; // the mean, or NAN
    double share;
    double unlogged_share; // of its own time
} WallSum;

// Samples that show a cost wherever it arose, within logged calls too.
typedef struct {
    double all;
    double faults;
    double preempted;
    double idle; // asleep between passes
} SampleCounts;

typedef struct {
    const Structure *structure; // the stream that it is of, or NULL
    const Recording *recording; // with its samples, or NULL
    bool whole;
    double ns;           // NAN without timestamps; the rows are then the logged time alone
    double passes;       // within it, or NAN
    ARRAY(WallRow) rows; // largest first
    ARRAY(WallSum) sums; // largest first
    double by_class[WALL_CLASS_COUNT];
    double unlogged[WALL_CLASS_COUNT]; // the part of that which is not from the log
    double idle;
    SampleCounts counts;
    Filling **fillings; // of the gap before each slot of each pattern
    size_t pattern_count;
    Interner names;
} Wall;

// From the end of warm-up to the last call; with `whole`, or without calls, the whole run.
Wall wall_new(const Profile *profile, bool whole);
void wall_free(Wall *wall);

// Of the sums from this one on.
WallSum wall_rest(const Wall *wall, size_t first);

// NAN without timestamps.
double wall_named_share(const Wall *wall);

// The largest row of a class, or NULL. With `unlogged`, only among those that are not from the log.
const WallRow *wall_top_row(const Wall *wall, unsigned wall_class, bool unlogged);

const char *wall_source_name(Evidence source);
