#include "base/stats.h"

#include "base/array.h"

static int ascending(const void *a, const void *b) {
    return ORDER(*(const double *)a, *(const double *)b);
}

double stats_quantile(double *values, size_t count, double fraction) {
    if (count == 0)
        return NAN;
    array_sort(values, count, sizeof *values, ascending);
    double rank = fraction * (double)(count - 1);
    size_t below = (size_t)rank;
    if (below + 1 >= count)
        return values[count - 1];
    return values[below] + (values[below + 1] - values[below]) * (rank - (double)below);
}

static double mean_of(const double *values, size_t count) {
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += values[i];
    return sum / (double)count;
}

static double squared_deviations(const double *values, size_t count) {
    double mean = mean_of(values, count);
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += (values[i] - mean) * (values[i] - mean);
    return sum;
}

// P(|T| > t), from the finite series that holds for whole degrees of freedom.
static double t_tail(double t, size_t freedom) {
    double angle = atan(t / sqrt((double)freedom));
    size_t odd = freedom % 2;
    double term = odd ? cos(angle) : 1;
    double sum = 0;
    for (size_t power = odd; power + 2 <= freedom; power += 2) {
        sum += term;
        term *= cos(angle) * cos(angle) * (double)(power + 1) / (double)(power + 2);
    }
    double inside = odd ? (angle + sin(angle) * sum) * M_2_PI : sin(angle) * sum;
    return fmax(0, 1 - inside);
}

WelchTest stats_welch_test(const double *a, size_t a_count, const double *b, size_t b_count) {
    double counts[] = {(double)a_count, (double)b_count};
    double variances[] = {ratio(squared_deviations(a, a_count), counts[0] - 1),
                          ratio(squared_deviations(b, b_count), counts[1] - 1)};
    double parts[2];
    for (int side = 0; side < 2; side++)
        parts[side] = variances[isnan(variances[side]) ? !side : side] / counts[side];
    double error = sqrt(parts[0] + parts[1]);
    double difference = fabs(mean_of(a, a_count) - mean_of(b, b_count));
    if (error < 1e-12)
        return (WelchTest){difference < 1e-9 ? 1 : 0, 0, a_count + b_count - 2};
    double freedom = a_count == 1 || b_count == 1
                         ? counts[0] + counts[1] - 2
                         : pow(error, 4) / (parts[0] * parts[0] / (counts[0] - 1) +
                                            parts[1] * parts[1] / (counts[1] - 1));
    size_t whole = (size_t)fmax(1, freedom + 1e-9);
    return (WelchTest){t_tail(difference / error, whole), error, whole};
}

double stats_t_critical(double chance, size_t freedom) {
    double t = 1;
    for (int halvings = 0; halvings < 13; halvings++) {
        double step = pow(64, ldexp(1, -halvings));
        t *= t_tail(t * step, freedom) > chance ? step : 1;
    }
    return t;
}

// Lai's confidence sequence: the means that a t-test's Bayes factor, with a normal prior on the
// effect size, has not rejected at odds of 1 / risk. A wide prior settles large effects in few
// values.
Interval stats_running_interval(const double *values, size_t count, double risk) {
    static const double PRIOR_VARIANCE = 16;
    double n = (double)count;
    double spread = 1 + n * PRIOR_VARIANCE;
    double odds = count > 1 ? pow(sqrt(spread) / risk, 2 / n) : INFINITY;
    return (Interval){count ? mean_of(values, count) : NAN,
                      odds < spread ? sqrt((odds - 1) / (1 - odds / spread) *
                                           squared_deviations(values, count) / n)
                                    : INFINITY};
}
