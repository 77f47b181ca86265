// Says which pattern of one run is which of the other, so that like is compared with like.
#pragma once

#include "analysis/diff/verdict.h"

typedef struct {
    int patterns[SIDES]; // NO_PATTERN on a side that lacks it
    double weight;       // its share of the steady passes, before if it is there
} Pair;

typedef ARRAY(Pair) Pairs;

// Every pattern of both sides is in one pair.
Pairs pairs_find(const Snapshot *const sides[SIDES]);

// The pair of one side's pattern, or NULL.
const Pair *pairs_lookup(const Pairs *pairs, int side, int pattern);
