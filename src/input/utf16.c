#include "input/utf16.h"

#include <errno.h>
#include <stdint.h>

static bool convert_waiting(Utf16 *utf16) {
    char *in = utf16->waiting.data;
    size_t left = utf16->waiting.length;
    int failure = E2BIG;
    while (failure == E2BIG) {
        char block[16 * 1024];
        char *out = block;
        size_t room = sizeof block;
        failure = iconv(utf16->converter, &in, &left, &out, &room) == (size_t)-1 ? errno : 0;
        text_append(&utf16->output, slice_between(block, out));
    }
    memmove(utf16->waiting.data, in, left);
    text_truncate(&utf16->waiting, left);
    return failure != EILSEQ;
}

bool utf16_convert(Utf16 *utf16, Slice *bytes, bool at_end) {
    if (utf16->state == UTF16_ABSENT)
        return true;
    text_append(&utf16->waiting, *bytes);
    text_truncate(&utf16->output, 0);
    *bytes = slice_of("");
    if (utf16->state == UTF16_UNDECIDED) {
        Slice start = text_slice(&utf16->waiting);
        if (start.length < 2 && !at_end)
            return true;
        if (!slice_starts(start, "\xff\xfe") && !slice_starts(start, "\xfe\xff")) {
            utf16->state = UTF16_ABSENT;
            *bytes = start;
            return true;
        }
        utf16->converter = iconv_open("UTF-8", "UTF-16");
        if ((intptr_t)utf16->converter == -1)
            return false;
        utf16->state = UTF16_PRESENT;
    }
    bool valid = convert_waiting(utf16);
    *bytes = text_slice(&utf16->output);
    return valid && !(at_end && utf16->waiting.length);
}

void utf16_free(Utf16 *utf16) {
    if (utf16->state == UTF16_PRESENT)
        iconv_close(utf16->converter);
    text_free(&utf16->waiting);
    text_free(&utf16->output);
}
