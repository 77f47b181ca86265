// Estimates a smooth function from noisy values at scattered places, as a Gaussian process does.
#pragma once

#include <stddef.h>

// How alike the function is at two places: 1 at the same, and 1/e at a distance of 1.
double regression_likeness(const float *place, const float *other, size_t axes);

// Turns the values into weights, and returns their median. The estimate at a place is then that
// median, plus each weight times its likeness. `noise` is a value's variance, over that of the
// function. A value that is further than `tolerance` from the fit pulls on it no harder than one at
// that distance.
double regression_fit(const float *const *places, size_t axes, double *values, size_t count,
                      double noise, double tolerance);
