#include "base/slice.h"

bool slice_ends(Slice slice, const char *suffix) {
    size_t length = strlen(suffix);
    return slice.length >= length && memcmp(slice_end(slice) - length, suffix, length) == 0;
}

const char *slice_find(Slice slice, const char *needle) {
    return slice.length ? memmem(slice.data, slice.length, needle, strlen(needle)) : NULL;
}

Slice slice_take(Slice *slice, char separator) {
    Slice head = *slice;
    const char *found = slice->length ? memchr(slice->data, separator, slice->length) : NULL;
    if (found)
        head.length = (size_t)(found - slice->data);
    *slice = slice_after(*slice, head.length + (found != NULL));
    return head;
}

static bool is_among(char c, const char *characters) {
    return c != '\0' && strchr(characters, c);
}

Slice slice_trim(Slice slice, const char *characters) {
    while (slice.length && is_among(slice.data[0], characters))
        slice = slice_after(slice, 1);
    while (slice.length && is_among(slice.data[slice.length - 1], characters))
        slice.length--;
    return slice;
}

size_t slice_count_digits(Slice slice) {
    size_t count = 0;
    while (count < slice.length && is_digit(slice.data[count]))
        count++;
    return count;
}

int slice_word_index(Slice word, const char *words) {
    Slice rest = slice_of(words);
    for (int index = 0; rest.length; index++) {
        Slice candidate = slice_take(&rest, ' ');
        if (word.length && candidate.length == word.length &&
            memcmp(candidate.data, word.data, word.length) == 0)
            return index;
    }
    return -1;
}

Slice slice_word_at(const char *words, size_t index) {
    Slice rest = slice_of(words);
    while (index--)
        slice_take(&rest, ' ');
    return slice_take(&rest, ' ');
}
