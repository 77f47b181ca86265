// Statistics of small samples. NAN stands for "unknown" here and in every result built on it.
#pragma once

#include <math.h>
#include <stddef.h>

// Sorts `values` and interpolates between ranks. NAN when there are none.
double stats_quantile(double *values, size_t count, double fraction);
static inline double stats_median(double *values, size_t count) {
    return stats_quantile(values, count, 0.5);
}

// The two-sided p-value of Student's t-test with pooled variance. It needs three values in all.
double stats_t_test(const double *a, size_t a_count, const double *b, size_t b_count);

typedef struct {
    double mean;
    double margin; // infinite with too few values
} Interval;

// An interval for the mean of normal values that is wrong with a chance of `risk` at most, however
// often it is looked at as they come in.
Interval stats_running_interval(const double *values, size_t count, double risk);

// part / whole, or NAN when there is no whole.
static inline double ratio(double part, double whole) {
    return whole > 0 ? part / whole : NAN;
}

static inline double or_zero(double value) {
    return isnan(value) ? 0 : value;
}
