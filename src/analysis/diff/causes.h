// What accounts for the difference between two sides, largest first.
#pragma once

#include "analysis/diff/diff.h"

enum { MOST_CAUSES = 5 };

typedef struct {
    const DiffRow *row;            // or NULL
    const UnloggedClass *unlogged; // or NULL; with neither, it is the unlogged time as a whole
    double ns;                     // the change per pass, or per call
    double relative;               // to its own time before
    double calls[SIDES];           // of a row, per pass; NAN where passes are not compared
    double weight;
    bool proven; // it passes its own test
} Cause;

typedef struct {
    Cause items[MOST_CAUSES];
    size_t count;
} Causes;

// If the whole is known to have changed, its large parts count without a verdict of their own.
Causes causes_find(const Diff *diff, bool whole_changed);
