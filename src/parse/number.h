// Decimal milliseconds to integer nanoseconds, without strtod or the locale.
#pragma once

#include <stdint.h>

#include "base/slice.h"

// A call of over a day is a damaged record; a timestamp must leave room for sums.
#define MAX_DURATION_NS (INT64_C(86400) * 1000000000)
#define MAX_TIMESTAMP_NS (INT64_C(4000000000) * 1000000000)

typedef struct {
    uint64_t digits;
    int exponent; // the value is digits x 10^exponent
    int significant;
    bool scientific;
} Decimal;

// Takes a number such as 0.25, 9.4e-05 or, with `comma`, 0,25 off the text.
bool decimal_take(Slice *text, bool comma, Decimal *decimal);

// The number times 10^shift, rounded, or -1 when that is above `limit`.
int64_t decimal_scaled(const Decimal *decimal, int shift, int64_t limit);

// Reading eight characters at once. The caller ensures that eight are there.

static inline uint64_t load_eight(const char *at) {
    uint64_t word;
    memcpy(&word, at, sizeof word);
#if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
    word = __builtin_bswap64(word);
#endif
    return word;
}

// Each digit becomes its value.
static inline uint64_t load_digits(const char *at) {
    return load_eight(at) ^ UINT64_C(0x3030303030303030);
}

// The top bit of each byte that was no digit; exact up to the first such byte.
static inline uint64_t non_digits(uint64_t digits) {
    return (digits | (digits + UINT64_C(0x7676767676767676))) & UINT64_C(0x8080808080808080);
}

static inline uint64_t eight_digit_value(uint64_t digits) {
    digits = (digits * 10 + (digits >> 8)) & UINT64_C(0x00ff00ff00ff00ff);
    digits = (digits * 100 + (digits >> 16)) & UINT64_C(0x0000ffff0000ffff);
    return (digits * 10000 + (digits >> 32)) & UINT64_C(0xffffffff);
}
