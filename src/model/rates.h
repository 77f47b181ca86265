// Corrects the roofline's predictions by the ops that calibrate has timed on the library.
#pragma once

#include "model/estimate.h"
#include "parse/catalog.h"

// What a rate's sizes describe. The value is their number.
typedef enum { SIZES_OF_ROWS = 2, SIZES_OF_PRODUCT = 3, SIZES_OF_IMAGES = RATE_SIZES } RateSizes;

RateSizes rate_sizes(RateClass rate_class);

bool rate_is_reorder(RateClass rate_class);

// The op that a rate stands for. It lives as long as the catalog.
const Op *rate_op(Catalog *catalog, const Rate *rate);

// Call it once the rates and the ceilings are there, and before the threads are changed.
void rates_prepare(Machine *machine);

// Whether any op of this type was timed on oneDNN.
bool rates_cover(const Machine *machine, TypeFamily type);

// On how many numbers of threads a class was timed: 0, 1, or 2 for more.
size_t rates_thread_counts(const Machine *machine, RateClass rate_class);

// Whether it is a product of the kind that calibrate can time on its BLAS. Without those rates, it
// is predicted as oneDNN's.
bool rates_want_blas(const Op *op);

// The factor by which the nearest measured ops of its class and type differ from the roofline,
// or 1.
double rates_correction(const Machine *machine, const Op *op, Conditions conditions);
