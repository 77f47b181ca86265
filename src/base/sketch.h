// The distribution of non-negative integers in bounded memory. A zeroed Sketch is empty.
//
// Count, total, minimum and maximum are exact. Quantiles are exact up to SKETCH_EXACT values.
// Beyond that, values fall into 64 buckets per power of two, and a quantile is within 0.8%.
#pragma once

#include <stdint.h>

enum { SKETCH_EXACT = 64 };

typedef struct {
    uint64_t count;
    int64_t total;
    int64_t min;
    int64_t max;
    union {
        int64_t *values;   // while bucket_count is 0; a lone value lives in `min`
        uint32_t *buckets; // from first_bucket on
    };
    uint32_t first_bucket;
    uint32_t bucket_count;
} Sketch;

static inline uint32_t sketch_bucket(int64_t value) {
    uint32_t shift = 57 - (uint32_t)__builtin_clzll((uint64_t)value | 64);
    return shift * 64 + (uint32_t)(value >> shift);
}

void sketch_add_slowly(Sketch *sketch, int64_t value);

static inline void sketch_add(Sketch *sketch, int64_t value) {
    if (!sketch->bucket_count || value < sketch->min || value > sketch->max) {
        sketch_add_slowly(sketch, value);
        return;
    }
    sketch->buckets[sketch_bucket(value) - sketch->first_bucket]++;
    sketch->count++;
    sketch->total += value;
}

void sketch_merge(Sketch *sketch, const Sketch *other);

// Interpolates between ranks. NAN for an empty sketch.
double sketch_quantile(const Sketch *sketch, double fraction);
static inline double sketch_median(const Sketch *sketch) {
    return sketch_quantile(sketch, 0.5);
}

void sketch_free(Sketch *sketch);
