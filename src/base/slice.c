#include "base/slice.h"

const char *slice_find(Slice slice, const char *needle) {
    // On a record's few bytes, memmem spends longer setting up than this takes.
    size_t length = strlen(needle);
    while (slice.length >= length) {
        const char *first = memchr(slice.data, needle[0], slice.length - length + 1);
        if (!first || memcmp(first, needle, length) == 0)
            return first;
        slice = slice_between(first + 1, slice_end(slice));
    }
    return NULL;
}

Slice slice_take_last(Slice *slice, char separator) {
    const char *found = slice->length ? memrchr(slice->data, separator, slice->length) : NULL;
    Slice last = slice_between(found ? found + 1 : slice->data, slice_end(*slice));
    slice->length -= last.length + (found != NULL);
    return last;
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

bool slice_starts_one_of(Slice slice, const char *words) {
    for (Slice rest = slice_of(words); rest.length;) {
        Slice word = slice_take(&rest, ' ');
        if (slice.length >= word.length && memcmp(slice.data, word.data, word.length) == 0)
            return true;
    }
    return false;
}

Slice slice_value_of(Slice items, const char *key, char separator) {
    while (items.length) {
        Slice item = slice_take(&items, ' ');
        if (slice_is(slice_take(&item, separator), key))
            return item;
    }
    return slice_of("");
}

Slice slice_field(Slice fields, char separator, size_t index) {
    while (index--)
        slice_take(&fields, separator);
    return slice_take(&fields, separator);
}

Slice slice_word_at(const char *words, size_t index) {
    return slice_field(slice_of(words), ' ', index);
}
