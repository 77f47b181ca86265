#include "base/text.h"

#include <stdint.h>
#include <stdio.h>

#include "base/array.h"

static char *make_room(Text *text, size_t more) {
    text->data = array_reserve(text->data, &text->capacity, text->length + more + 1, 1);
    return text->data + text->length;
}

void text_append(Text *text, Slice more) {
    char *end = make_room(text, more.length);
    if (more.length)
        memcpy(end, more.data, more.length);
    end[more.length] = '\0';
    text->length += more.length;
}

void text_vprintf(Text *text, const char *format, va_list arguments) {
    va_list again;
    va_copy(again, arguments);
    int length = vsnprintf(NULL, 0, format, again);
    va_end(again);
    if (length > 0) {
        vsnprintf(make_room(text, (size_t)length), (size_t)length + 1, format, arguments);
        text->length += (size_t)length;
    }
}

void text_printf(Text *text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(text, format, arguments);
    va_end(arguments);
}

void text_separate(Text *text, const char *separator) {
    if (text->length)
        text_add(text, separator);
}

// The length of the printable UTF-8 character that starts `bytes`, or 0.
static size_t printable_length(Slice bytes) {
    static const uint32_t smallest[] = {0, 0, 0xa0, 0x800, 0x10000};
    const unsigned char *at = (const unsigned char *)bytes.data;
    if (at[0] < 0x80)
        return at[0] >= ' ' && at[0] != 0x7f;
    size_t length = at[0] >= 0xf0 ? 4 : at[0] >= 0xe0 ? 3 : 2;
    if (at[0] < 0xc0 || at[0] > 0xf4 || length > bytes.length)
        return 0;
    uint32_t code = at[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((at[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (at[i] & 0x3fU);
    }
    bool surrogate = code >= 0xd800 && code <= 0xdfff;
    bool changes_direction =
        (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
    return code < smallest[length] || code > 0x10ffff || surrogate || changes_direction ? 0
                                                                                        : length;
}

void text_append_printable(Text *text, Slice bytes) {
    size_t at = text->length;
    text_append(text, bytes);
    while (at < text->length) {
        size_t length = printable_length(slice_after(text_slice(text), at));
        if (length)
            at += length;
        else
            text->data[at++] = '?';
    }
}

void text_truncate(Text *text, size_t length) {
    if (length < text->length) {
        text->length = length;
        text->data[length] = '\0';
    }
}

void text_free(Text *text) {
    free(text->data);
    *text = (Text){0};
}
