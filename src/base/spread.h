// Points that are spread evenly along each of a few axes, however many of them are taken.
#pragma once

#include <stddef.h>

enum { SPREAD_AXES = 6 };

// From 0 up to 1.
double spread_point(size_t index, size_t axis);

// The numbers below `count`, in an order in which any few consecutive ones lie far apart. It has
// nothing to do with their points. The caller frees them.
size_t *spread_order(size_t count);
