#include "base/sketch.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/stats.h"

static int64_t exact_value(const Sketch *sketch, uint64_t index) {
    return sketch->values ? sketch->values[index] : sketch->min;
}

// Moves to buckets, or widens them, so that they span the sketch's values and [low, high].
static void cover(Sketch *sketch, int64_t low, int64_t high) {
    Sketch old = *sketch;
    sketch->min = old.count ? MIN(old.min, low) : low;
    sketch->max = old.count ? MAX(old.max, high) : high;
    sketch->first_bucket = sketch_bucket(sketch->min);
    sketch->bucket_count = sketch_bucket(sketch->max) - sketch->first_bucket + 1;
    if (sketch->bucket_count == old.bucket_count)
        return;
    sketch->buckets = alloc_zeroed(sketch->bucket_count, sizeof *sketch->buckets);
    if (old.bucket_count) {
        memcpy(sketch->buckets + (old.first_bucket - sketch->first_bucket), old.buckets,
               old.bucket_count * sizeof *old.buckets);
    } else {
        for (uint64_t i = 0; i < old.count; i++)
            sketch->buckets[sketch_bucket(exact_value(&old, i)) - sketch->first_bucket]++;
    }
    free(old.values);
}

static void add_exactly(Sketch *sketch, int64_t value) {
    uint64_t count = sketch->count;
    if (count == 0) {
        sketch->min = sketch->max = value;
        return;
    }
    if ((count & (count - 1)) == 0) {
        int64_t first = exact_value(sketch, 0);
        sketch->values = alloc_resize(sketch->values, count * 2, sizeof *sketch->values);
        sketch->values[0] = first;
    }
    sketch->values[count] = value;
    sketch->min = MIN(sketch->min, value);
    sketch->max = MAX(sketch->max, value);
}

void sketch_add_slowly(Sketch *sketch, int64_t value) {
    if (sketch->count < SKETCH_EXACT) {
        add_exactly(sketch, value);
    } else {
        cover(sketch, value, value);
        sketch->buckets[sketch_bucket(value) - sketch->first_bucket]++;
    }
    sketch->count++;
    sketch->total += value;
}

void sketch_merge(Sketch *sketch, const Sketch *other) {
    if (!other->bucket_count) {
        for (uint64_t i = 0; i < other->count; i++)
            sketch_add(sketch, exact_value(other, i));
        return;
    }
    cover(sketch, other->min, other->max);
    for (uint32_t i = 0; i < other->bucket_count; i++)
        sketch->buckets[other->first_bucket - sketch->first_bucket + i] += other->buckets[i];
    sketch->count += other->count;
    sketch->total += other->total;
}

// The middle of the bucket that holds the value of this rank. The ends are exact.
static double value_at_rank(const Sketch *sketch, uint64_t rank) {
    if (!rank || rank + 1 == sketch->count)
        return (double)(rank ? sketch->max : sketch->min);
    uint32_t index = 0;
    for (uint64_t seen = sketch->buckets[0]; seen <= rank && index + 1 < sketch->bucket_count;)
        seen += sketch->buckets[++index];
    uint32_t bucket = sketch->first_bucket + index;
    uint32_t shift = bucket < 128 ? 0 : bucket / 64 - 1;
    double middle = ldexp(bucket - shift * 64 + 0.5, (int)shift) - 0.5;
    return fmin(fmax(middle, (double)sketch->min), (double)sketch->max);
}

double sketch_quantile(const Sketch *sketch, double fraction) {
    if (!sketch->bucket_count) {
        double values[SKETCH_EXACT];
        for (uint64_t i = 0; i < sketch->count; i++)
            values[i] = (double)exact_value(sketch, i);
        return stats_quantile(values, sketch->count, fraction);
    }
    double rank = fraction * (double)(sketch->count - 1);
    double below = value_at_rank(sketch, (uint64_t)rank);
    return below + (value_at_rank(sketch, (uint64_t)ceil(rank)) - below) * (rank - floor(rank));
}

void sketch_free(Sketch *sketch) {
    free(sketch->values);
    *sketch = (Sketch){0};
}
