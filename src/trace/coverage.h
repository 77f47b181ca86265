// The time that a set of intervals covers, in bounded memory. A zeroed Coverage is empty.
//
// Recent stretches are kept exactly. Older ones are merged into ever longer ones that know how much
// of them is covered, so only an interval that begins or ends within such a one is estimated.
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { MOST_STRETCHES = 2048 };

typedef struct {
    int64_t start;
    int64_t end;
    int64_t covered;
} Covered;

typedef struct {
    Covered stretches[MOST_STRETCHES + 2]; // in order, and disjoint
    size_t count;
    int precision; // the share, as a power of a half
} Coverage;

void coverage_compact(Coverage *coverage);

// Returns how much of the interval was not covered before.
int64_t coverage_add(Coverage *coverage, int64_t start, int64_t end);

// The same for an interval that begins after all the others have ended.
static inline void coverage_append(Coverage *coverage, int64_t start, int64_t end) {
    if (coverage->count >= MOST_STRETCHES)
        coverage_compact(coverage);
    coverage->stretches[coverage->count++] = (Covered){start, end, end - start};
}
