#include "parse/number.h"

enum { MAX_DIGITS = 19, MAX_EXPONENT = 9999 };

static void take_digits(Slice *text, bool fraction, Decimal *decimal) {
    size_t count = slice_count_digits(*text);
    for (size_t i = 0; i < count; i++) {
        if (decimal->significant < MAX_DIGITS) {
            decimal->digits = decimal->digits * 10 + (uint64_t)(text->data[i] - '0');
            decimal->significant += decimal->digits > 0;
            decimal->exponent -= fraction;
        } else {
            decimal->exponent += !fraction;
        }
    }
    *text = slice_after(*text, count);
}

static void take_exponent(Slice *text, Decimal *decimal) {
    Slice rest = *text;
    if (!slice_skip(&rest, "e") && !slice_skip(&rest, "E"))
        return;
    bool negative = slice_skip(&rest, "-");
    slice_skip(&rest, "+");
    size_t count = slice_count_digits(rest);
    // printf writes two digits or more, so a single one is a number cut short.
    if (count < 2)
        return;
    int exponent = 0;
    for (size_t i = 0; i < count && exponent < MAX_EXPONENT; i++)
        exponent = exponent * 10 + (rest.data[i] - '0');
    decimal->exponent += negative ? -exponent : exponent;
    decimal->scientific = true;
    *text = slice_after(rest, count);
}

bool decimal_take(Slice *text, bool comma, Decimal *decimal) {
    *decimal = (Decimal){0};
    if (!text->length || !is_digit(text->data[0]))
        return false;
    take_digits(text, false, decimal);
    if (text->length > 1 && is_digit(text->data[1]) &&
        (text->data[0] == '.' || (comma && text->data[0] == ','))) {
        *text = slice_after(*text, 1);
        take_digits(text, true, decimal);
    }
    take_exponent(text, decimal);
    return true;
}

int64_t decimal_scaled(const Decimal *decimal, int shift, int64_t limit) {
    uint64_t value = decimal->digits;
    int exponent = decimal->exponent + shift;
    for (; exponent > 0 && value; exponent--) {
        if (value > (uint64_t)limit / 10)
            return -1;
        value *= 10;
    }
    for (; exponent < 0 && value; exponent++)
        value = (value + (exponent == -1 ? 5 : 0)) / 10;
    return value > (uint64_t)limit ? -1 : (int64_t)value;
}
