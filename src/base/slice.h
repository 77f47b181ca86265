// A borrowed run of bytes, not NUL-terminated, and the usual ways to take one apart.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

typedef struct {
    const char *data;
    size_t length;
} Slice;

// The two arguments of a "%.*s".
#define SLICE_ARGS(slice) (int)(slice).length, (slice).data

static inline bool is_digit(char c) {
    return c >= '0' && c <= '9';
}
static inline bool is_letter(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}
static inline bool is_alphanumeric(char c) {
    return is_digit(c) || is_letter(c);
}

static inline Slice slice_of(const char *text) {
    return (Slice){text, strlen(text)};
}
static inline Slice slice_between(const char *first, const char *end) {
    return (Slice){first, (size_t)(end - first)};
}
static inline const char *slice_end(Slice slice) {
    return slice.data + slice.length;
}
static inline Slice slice_after(Slice slice, size_t skipped) {
    return (Slice){slice.data + skipped, slice.length - skipped};
}
static inline Slice slice_at_most(Slice slice, size_t length) {
    return (Slice){slice.data, slice.length < length ? slice.length : length};
}

static inline bool slice_starts(Slice slice, const char *prefix) {
    size_t length = strlen(prefix);
    return slice.length >= length && memcmp(slice.data, prefix, length) == 0;
}

static inline bool slice_is(Slice slice, const char *text) {
    return slice.length == strlen(text) && slice_starts(slice, text);
}

// Removes `prefix` if the slice starts with it.
static inline bool slice_skip(Slice *slice, const char *prefix) {
    if (!slice_starts(*slice, prefix))
        return false;
    *slice = slice_after(*slice, strlen(prefix));
    return true;
}

static inline bool string_is(const char *a, const char *b) {
    return strcmp(a, b) == 0;
}
static inline bool string_starts(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static inline bool slice_ends(Slice slice, const char *suffix) {
    size_t length = strlen(suffix);
    return slice.length >= length && memcmp(slice_end(slice) - length, suffix, length) == 0;
}

// `needle` must not be empty.
const char *slice_find(Slice slice, const char *needle);

// Returns the text before the first `separator`, or all of it, and leaves the rest in `slice`.
static inline Slice slice_take(Slice *slice, char separator) {
    Slice head = *slice;
    const char *found = slice->length ? memchr(slice->data, separator, slice->length) : NULL;
    if (found)
        head.length = (size_t)(found - slice->data);
    *slice = slice_after(*slice, head.length + (found != NULL));
    return head;
}

// The same from the other end.
Slice slice_take_last(Slice *slice, char separator);

// The field at `index`; empty past the last.
Slice slice_field(Slice fields, char separator, size_t index);

// Removes any of `characters` from both ends.
Slice slice_trim(Slice slice, const char *characters);

static inline size_t slice_count_digits(Slice slice) {
    size_t count = 0;
    while (count < slice.length && is_digit(slice.data[count]))
        count++;
    return count;
}

// The position of `word` in a list of blank-separated words, or -1.
int slice_word_index(Slice word, const char *words);

// The word at `index` of such a list; empty past its end.
Slice slice_word_at(const char *words, size_t index);
static inline bool slice_is_one_of(Slice word, const char *words) {
    return slice_word_index(word, words) >= 0;
}
bool slice_starts_one_of(Slice slice, const char *words);

// The value of `key` among blank-separated items such as KEY=VALUE; empty when absent.
Slice slice_value_of(Slice items, const char *key, char separator);
