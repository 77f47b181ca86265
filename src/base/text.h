// A growable, NUL-terminated string. A zeroed Text is empty and ready.
#pragma once

#include <stdarg.h>

#include "base/alloc.h"
#include "base/slice.h"

typedef struct {
    char *data;
    size_t length;
    size_t capacity;
} Text;

void text_append(Text *text, Slice more);
static inline void text_add(Text *text, const char *more) {
    text_append(text, slice_of(more));
}
__attribute__((format(printf, 2, 3))) void text_printf(Text *text, const char *format, ...);
__attribute__((format(printf, 2, 0))) void text_vprintf(Text *text, const char *format,
                                                        va_list arguments);

// Adds `separator` unless the text is empty; text_join() goes on to print.
void text_separate(Text *text, const char *separator);
#define text_join(text, separator, ...)                                                            \
    (text_separate(text, separator), text_printf(text, __VA_ARGS__))

// Appends foreign bytes as printable UTF-8: control characters and invalid bytes become '?'.
void text_append_printable(Text *text, Slice bytes);

void text_truncate(Text *text, size_t length);
#define text_set(text, bytes) (text_truncate(text, 0), text_append(text, bytes))
void text_free(Text *text);
#define AutoText AUTO(text_free) Text

static inline const char *text_string(const Text *text) {
    return text->data ? text->data : "";
}
static inline Slice text_slice(const Text *text) {
    return (Slice){text_string(text), text->length};
}
