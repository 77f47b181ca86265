// Converts a stream that starts with a UTF-16 byte-order mark, as PowerShell's `>` writes,
// to UTF-8. Any other stream passes unchanged. A zeroed Utf16 is ready.
#pragma once

#include <iconv.h>

#include "base/text.h"

typedef struct {
    enum { UTF16_UNDECIDED, UTF16_ABSENT, UTF16_PRESENT } state;
    iconv_t converter;
    Text waiting; // a character that the last block cut
    Text output;
} Utf16;

// Replaces `bytes` by their UTF-8 form, valid until the next call. False for invalid UTF-16.
bool utf16_convert(Utf16 *utf16, Slice *bytes, bool at_end);
void utf16_free(Utf16 *utf16);
