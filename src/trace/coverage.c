#include "trace/coverage.h"

#include <string.h>

enum { FINEST = 10 };

// An estimate is off by the uncovered time within its stretch at most. That is kept to a share of
// the stretch's age, which is the length of an interval that reaches back to it.
void coverage_compact(Coverage *coverage) {
    Covered *stretches = coverage->stretches;
    int64_t now = stretches[coverage->count - 1].end;
    for (coverage->precision += coverage->precision < FINEST;; coverage->precision--) {
        Covered *kept = stretches;
        for (const Covered *next = stretches + 1; next < stretches + coverage->count; next++) {
            int64_t covered = kept->covered + next->covered;
            if (coverage->precision < 0 ||
                next->end - kept->start - covered <= (now - next->end) >> coverage->precision) {
                kept->end = next->end;
                kept->covered = covered;
            } else {
                *++kept = *next;
            }
        }
        coverage->count = (size_t)(kept - stretches) + 1;
        if (coverage->count <= MOST_STRETCHES / 2)
            return;
    }
}

static Covered part_of(const Covered *whole, int64_t start, int64_t end) {
    double share = (double)whole->covered / (double)(whole->end - whole->start);
    return (Covered){start, end,
                     whole->covered == whole->end - whole->start
                         ? end - start
                         : (int64_t)(share * (double)(end - start))};
}

int64_t coverage_add(Coverage *coverage, int64_t start, int64_t end) {
    if (coverage->count >= MOST_STRETCHES)
        coverage_compact(coverage);
    Covered *stretches = coverage->stretches;
    size_t after = coverage->count;
    while (after && stretches[after - 1].start >= end)
        after--;
    size_t first = after;
    int64_t added = 0;
    while (first && stretches[first - 1].end > start)
        added -= stretches[--first].covered;
    Covered pieces[3];
    size_t count = 0;
    if (first < after && stretches[first].start < start)
        pieces[count++] = part_of(&stretches[first], stretches[first].start, start);
    pieces[count++] = (Covered){start, end, end - start};
    if (first < after && stretches[after - 1].end > end)
        pieces[count++] = part_of(&stretches[after - 1], end, stretches[after - 1].end);
    memmove(stretches + first + count, stretches + after,
            (coverage->count - after) * sizeof *stretches);
    coverage->count += count - (after - first);
    for (size_t i = 0; i < count; i++) {
        stretches[first + i] = pieces[i];
        added += pieces[i].covered;
    }
    return added > 0 ? added : 0;
}
