#include "profile/latency.h"

#include "base/stats.h"
#include "profile/pacing.h"

enum { PASSES_FITTED = 128, FEWEST_PASSES = 3 };

double latency_usual(const Latency *latency, const Pass *pass) {
    return latency->fitted >= (pass->measured ? FEWEST_PASSES : 1)
               ? latency->base + latency->slope * pass_size(pass)
               : NAN;
}

static double slowdown(const Latency *latency, const Pass *pass) {
    return ratio((double)pass->wall, latency_usual(latency, pass));
}

bool latency_is_large(const Latency *latency, const Pass *pass) {
    return latency_usual(latency, pass) > SLOW_PASS * latency_usual(latency, &latency->middle);
}

static double wall_of(const Latency *latency, const Pass *pass) {
    (void)latency;
    return (double)pass->wall;
}

static void keep_worst(const Latency *latency, WorstPasses *worst, const Pass *pass,
                       double (*measure)(const Latency *, const Pass *)) {
    size_t at = worst->count;
    worst->count += worst->count < SLOW_PASSES_KEPT;
    for (; at && measure(latency, &worst->items[at - 1]) < measure(latency, pass); at--) {
        if (at < SLOW_PASSES_KEPT)
            worst->items[at] = worst->items[at - 1];
    }
    if (at < SLOW_PASSES_KEPT)
        worst->items[at] = *pass;
}

static void rank(Latency *latency, const Pass *pass) {
    keep_worst(latency, &latency->longest, pass, wall_of);
    double scaled = slowdown(latency, pass) * latency_usual(latency, &latency->middle);
    if (!(scaled > 0))
        return;
    keep_worst(latency, &latency->slowest, pass, slowdown);
    sketch_add(&latency->at_middle, llround(scaled));
}

static int by_size(const void *a, const void *b) {
    return ORDER(pass_size(a), pass_size(b));
}

// Theil and Sen's line, which the slow passes cannot pull. Time neither falls with size nor, so
// that noise over a narrow range of sizes cannot tilt the line, grows faster than it.
static void fit(Latency *latency) {
    const Pass *passes = latency->first.items;
    size_t count = latency->fitted = latency->first.count;
    AUTO_FREE double *values = alloc_zeroed(count * count, sizeof *values);
    size_t slopes = 0;
    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; j < i; j++) {
            if (pass_size(&passes[i]) != pass_size(&passes[j]))
                values[slopes++] = (double)(passes[i].wall - passes[j].wall) /
                                   (pass_size(&passes[i]) - pass_size(&passes[j]));
        }
    }
    double slope = fmax(0, stats_median(values, slopes));
    for (size_t i = 0; i < count; i++)
        values[i] = (double)passes[i].wall / pass_size(&passes[i]);
    latency->slope = fmin(slope, stats_median(values, count));
    for (size_t i = 0; i < count; i++)
        values[i] = (double)passes[i].wall - latency->slope * pass_size(&passes[i]);
    latency->base = stats_median(values, count);
    AUTO_FREE Pass *sorted = alloc_copy(passes, count, sizeof *passes);
    array_sort(sorted, count, sizeof *sorted, by_size);
    latency->middle = sorted[(count - 1) / 2];
    for (size_t i = 0; i < count; i++)
        rank(latency, &passes[i]);
}

void latency_add(Latency *latency, const Pass *pass) {
    if (latency->fitted)
        rank(latency, pass);
    else
        ARRAY_PUSH(latency->first, *pass);
    if (!latency->fitted && latency->first.count == PASSES_FITTED)
        fit(latency);
}

void latency_finish(Latency *latency) {
    if (!latency->fitted && latency->first.count)
        fit(latency);
    // The first passes give the line its shape, and all of them its height, since load changes.
    if (latency->at_middle.count > latency->fitted) {
        double factor =
            sketch_median(&latency->at_middle) / latency_usual(latency, &latency->middle);
        latency->base *= factor;
        latency->slope *= factor;
    }
    WorstPasses *slowest = &latency->slowest;
    while (slowest->count && slowdown(latency, &slowest->items[slowest->count - 1]) <= SLOW_PASS)
        slowest->count--;
}

void latency_free(Latency *latency) {
    sketch_free(&latency->at_middle);
    free(latency->first.items);
}
