#include "analysis/diff/verdict.h"

#include <sys/param.h>

enum { FEWEST_SAMPLES = 3, FEWEST_RUNS_IN_ALL = 4 };

// The chance of any false verdict among the rows tested together, were noise independent.
static const double SIGNIFICANCE = 0.01;

// Samples further than this many median deviations from the median are clamped to that distance.
static const double OUTLIER_DEVIATIONS = 4.5;

// Calls that always take one step of oneDNN's timer more may differ by next to nothing.
static const double TIMER_STEP_NS = 1001;

const char *verdict_name(Verdict verdict) {
    static const char *const names[] = {NULL, "same", "faster", "slower", "added", "removed"};
    return names[verdict];
}

void change_add_series(Change *change, int side, const Series *series, double mean, double scale) {
    change->steady[side] += mean * scale;
    for (size_t i = 0; series->count && i < SERIES_LENGTH; i++)
        change->stretched[side][i] += series->values[i * series->count / SERIES_LENGTH] * scale;
    if (series->count && mean * scale >= change->heaviest[side]) {
        change->heaviest[side] = mean * scale;
        change->samples[side] = series->count;
    }
}

bool change_is_one_stall(const Change *change, int side) {
    double longest = 0;
    for (size_t i = 0; i < SERIES_LENGTH; i++)
        longest = fmax(longest, change->stretched[side][i]);
    double samples = (double)change->samples[side];
    return samples >= 5 && longest > samples * change->steady[side] / 2;
}

static double sample_of(const Change *change, int side, size_t index) {
    size_t count = change->samples[side];
    return change->stretched[side][(index * SERIES_LENGTH + count - 1) / count];
}

double change_median(const Change *change, int side) {
    double samples[SERIES_LENGTH];
    for (size_t i = 0; i < change->samples[side]; i++)
        samples[i] = sample_of(change, side, i);
    return stats_median(samples, change->samples[side]);
}

// The runs of one side can show the noise of both.
static bool has_enough_samples(const Change *change, bool by_run) {
    size_t fewer = MIN(change->samples[BEFORE], change->samples[AFTER]);
    return by_run ? fewer && change->samples[BEFORE] + change->samples[AFTER] >= FEWEST_RUNS_IN_ALL
                  : fewer >= FEWEST_SAMPLES;
}

// The logarithms of a side's samples, since noise is a factor. Returns their median.
static double prepare(const Change *change, int side, bool by_run, double *logs) {
    size_t count = change->samples[side];
    double deviations[SERIES_LENGTH];
    for (size_t i = 0; i < count; i++)
        logs[i] = log(sample_of(change, side, i) + 1);
    double median = stats_median(logs, count);
    for (size_t i = 0; i < count; i++)
        deviations[i] = fabs(logs[i] - median);
    // A handful of samples cannot say which of them is the odd one. An odd run is the very noise to
    // allow for. Where most samples tie, the others are all the noise that there is.
    double deviation = stats_median(deviations, count);
    double reach =
        count > 5 && !by_run && deviation > 0 ? OUTLIER_DEVIATIONS * deviation : INFINITY;
    for (size_t i = 0; i < count; i++)
        logs[i] = fmin(fmax(logs[i], median - reach), median + reach);
    return median;
}

// Leaves a verdict of faster or slower for the correction to confirm.
static void test(Change *change, Standard standard) {
    double threshold = standard.threshold;
    change->p_value = change->least_shown = NAN;
    bool steady = change->steady_calls[BEFORE] > 0 || change->steady_calls[AFTER] > 0;
    const double *calls = steady ? change->steady_calls : change->calls;
    change->verdict = (calls[BEFORE] > 0) == (calls[AFTER] > 0) ? VERDICT_TOO_FEW
                      : calls[AFTER] > 0                        ? VERDICT_ADDED
                                                                : VERDICT_REMOVED;
    if (change->verdict != VERDICT_TOO_FEW || !has_enough_samples(change, standard.by_run))
        return;

    double logs[SIDES][SERIES_LENGTH];
    double typical = exp(prepare(change, AFTER, standard.by_run, logs[AFTER]) -
                         prepare(change, BEFORE, standard.by_run, logs[BEFORE])) -
                     1;
    double mean = change_relative(change);
    WelchTest result = stats_welch_test(logs[BEFORE], change->samples[BEFORE], logs[AFTER],
                                        change->samples[AFTER]);
    double per_call =
        change->total[AFTER] / change->calls[AFTER] - change->total[BEFORE] / change->calls[BEFORE];
    change->p_value = result.error == 0 && fabs(per_call) <= TIMER_STEP_NS ? 1 : result.p_value;
    change->least_shown = expm1(result.error * stats_t_critical(SIGNIFICANCE, result.freedom));
    bool slower = typical >= threshold && mean >= threshold;
    change->verdict = slower                                        ? VERDICT_SLOWER
                      : typical <= -threshold && mean <= -threshold ? VERDICT_FASTER
                                                                    : VERDICT_SAME;
}

static int by_p_value(const void *a, const void *b) {
    return ORDER((*(Change *const *)a)->p_value, (*(Change *const *)b)->p_value);
}

// Holm's step-down correction.
void changes_judge(Change *const *changes, size_t count, Standard standard) {
    AUTO_FREE ARRAY(Change *) tested = {0};
    for (size_t i = 0; i < count; i++) {
        test(changes[i], standard);
        if (!isnan(changes[i]->p_value))
            ARRAY_PUSH(tested, changes[i]);
    }
    ARRAY_SORT(tested, by_p_value);
    double corrected = 0;
    for (size_t rank = 0; rank < tested.count; rank++) {
        Change *change = tested.items[rank];
        corrected = fmin(1, fmax(corrected, change->p_value * (double)(tested.count - rank)));
        change->p_value = corrected;
        if (corrected > SIGNIFICANCE)
            change->verdict = VERDICT_SAME;
    }
}
