// Notices when a file that is being followed is truncated, or rotated away.
#pragma once

#include <stdbool.h>

#include "base/slice.h"

// A zeroed one is ready.
typedef struct {
    char tail[64]; // the last bytes read
    size_t length;
} Followed;

void followed_note(Followed *followed, Slice bytes);

// Call it before reading on. If the file no longer holds what was read, or has ended and `path`
// names another, moves `descriptor` to the start of the new text and says what happened.
const char *followed_check(Followed *followed, int descriptor, const char *path);
