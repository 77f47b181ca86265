#include "base/spread.h"

#include <math.h>

#include "base/array.h"

// Steps by the roots of different primes never fall into a pattern with each other. The root of 17
// is too near a whole number to part consecutive points.
static const double PRIMES[SPREAD_AXES + 1] = {2, 3, 5, 7, 11, 13, 19};

double spread_point(size_t index, size_t axis) {
    return fmod((double)(index + 1) * sqrt(PRIMES[axis]), 1);
}

static int by_last_axis(const void *left, const void *right) {
    return ORDER(spread_point(*(const size_t *)left, SPREAD_AXES),
                 spread_point(*(const size_t *)right, SPREAD_AXES));
}

size_t *spread_order(size_t count) {
    size_t *order = alloc_zeroed(count, sizeof *order);
    for (size_t i = 0; i < count; i++)
        order[i] = i;
    array_sort(order, count, sizeof *order, by_last_axis);
    return order;
}
