#include "parse/sizes.h"

double leading_number(Slice text, double fallback) {
    size_t digits = slice_count_digits(text);
    double value = 0;
    for (size_t i = 0; i < digits; i++)
        value = value * 10 + (text.data[i] - '0');
    return digits ? value : fallback;
}

bool dims_parse(Dims *dims, Slice text) {
    dims->rank = 0;
    while (text.length && dims->rank < MAX_RANK) {
        Slice size = slice_take(&text, 'x');
        if (!size.length || slice_count_digits(size) != size.length)
            return false;
        dims->size[dims->rank++] = leading_number(size, 0);
    }
    return dims->rank && !text.length;
}

double dims_product(const Dims *dims) {
    double product = 1;
    for (size_t i = 0; i < dims->rank; i++)
        product *= dims->size[i];
    return product;
}

double dims_from_end(const Dims *dims, size_t back) {
    return back < dims->rank ? dims->size[dims->rank - 1 - back] : 1;
}

bool keyed_parse(Keyed *keyed, Slice text) {
    keyed->count = 0;
    while (text.length && keyed->count < MAX_KEYS) {
        slice_skip(&text, "_");
        Slice key = {text.data, 0};
        while (key.length < text.length && is_letter(text.data[key.length]))
            key.length++;
        text = slice_after(text, key.length);
        // Padding can be negative; a negative size is how old versions wrote a run-time one.
        bool negative = slice_starts(key, "p") && slice_skip(&text, "-");
        double value = leading_number(text, -1);
        if (!key.length || value < 0)
            return false;
        text = slice_after(text, slice_count_digits(text));
        if (slice_skip(&text, "."))
            text = slice_after(text, slice_count_digits(text));
        keyed->items[keyed->count].key = key;
        keyed->items[keyed->count++].value = negative ? -value : value;
    }
    return keyed->count && !text.length;
}

double keyed_get(const Keyed *keyed, const char *key, double fallback) {
    for (size_t i = 0; i < keyed->count; i++) {
        if (slice_is(keyed->items[i].key, key))
            return keyed->items[i].value;
    }
    return fallback;
}

Dims keyed_spatial(const Keyed *keyed, char prefix, Dims dims) {
    for (const char *axis = "dhw"; *axis; axis++) {
        double size = keyed_get(keyed, (char[]){prefix, *axis, '\0'}, -1);
        if (size >= 0)
            dims.size[dims.rank++] = size;
    }
    return dims;
}

double keyed_volume(const Keyed *keyed, char prefix) {
    Dims dims = keyed_spatial(keyed, prefix, (Dims){0});
    return dims_product(&dims);
}
