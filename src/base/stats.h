// Statistics of small samples. NAN stands for "unknown" here and in every result built on it.
#pragma once

#include <math.h>
#include <stddef.h>

// Sorts `values` and interpolates between ranks. NAN when there are none.
double stats_quantile(double *values, size_t count, double fraction);
static inline double stats_median(double *values, size_t count) {
    return stats_quantile(values, count, 0.5);
}

typedef struct {
    double p_value; // two-sided
    double error;   // of the difference of the means
    size_t freedom;
} WelchTest;

// Welch's test, in which each side has its own variance. A side with one value borrows the other's.
WelchTest stats_welch_test(const double *a, size_t a_count, const double *b, size_t b_count);

// The t that is exceeded with that two-sided chance.
double stats_t_critical(double chance, size_t freedom);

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
