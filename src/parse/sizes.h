// The two ways that a log writes sizes: "2x16x9x9" and "mb2ic16ih9iw9".
#pragma once

#include "base/slice.h"

enum { MAX_RANK = 12, MAX_KEYS = 32 };

typedef struct {
    size_t rank;
    double size[MAX_RANK];
} Dims;

typedef struct {
    size_t count;
    struct {
        Slice key;
        double value;
    } items[MAX_KEYS];
} Keyed;

// Both fail on a run-time size ('*') and on anything else that is not a plain number.
bool dims_parse(Dims *dims, Slice text);
bool keyed_parse(Keyed *keyed, Slice text);

double dims_product(const Dims *dims);

// The size `back` places before the last one, or 1 past the first.
double dims_from_end(const Dims *dims, size_t back);

double keyed_get(const Keyed *keyed, const char *key, double fallback);

// The depth, height and width whose keys start with `prefix`: after `dims`, and as a product.
Dims keyed_spatial(const Keyed *keyed, char prefix, Dims dims);
double keyed_volume(const Keyed *keyed, char prefix);

// The whole number that `text` starts with, or `fallback`.
double leading_number(Slice text, double fallback);
