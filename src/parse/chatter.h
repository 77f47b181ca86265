// Separates a running program's own output from the records in it. Only what may yet become a
// record waits for its newline, so prompts and progress bars show at once. A zeroed Chatter is
// ready.
#pragma once

#include "base/text.h"

typedef struct {
    Text undecided; // from what may be a marker on
    bool mid_line;  // something came before that in its line
    bool has_calls;
} Chatter;

// Appends the program's own part of `bytes` to `own`.
void chatter_filter(Chatter *chatter, Slice bytes, Text *own);

// Appends what is still undecided when nothing more has come, unless it has begun as a record does.
void chatter_release(Chatter *chatter, bool at_end, Text *own);

// Whether the line ends in a library's call.
bool chatter_is_call(Slice line);
