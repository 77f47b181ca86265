// Takes apart an MKL_VERBOSE record.
#pragma once

#include "parse/dialect.h"

// The key is the record without its addresses and time.
const char *mkl_read(Slice text, const ReadContext *context, Reading *reading);

Opening mkl_judge(Slice text);

// Takes a time such as "1.25ms" off the text. -1 when there is none.
int64_t mkl_take_time(Slice *text);

// An address's digits as TimedRecord has them.
static inline uint16_t mkl_weights_of(Slice address) {
    return address.length ? (uint16_t)(hash_slice(address) % UINT16_MAX + 1) : 0;
}

// NumPy calls a dot product as it is imported, before a program has chosen its threads.
static inline bool mkl_shows_threads(const Op *op) {
    return !slice_ends(slice_of(op->kind), "dot");
}
