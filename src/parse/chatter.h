// Separates a running program's own output from the records in it, without waiting for newlines,
// so that prompts and progress bars show at once. A zeroed Chatter is ready.
#pragma once

#include "base/text.h"

typedef struct {
    Text undecided; // what may turn out to be a marker
    bool in_record;
} Chatter;

// Appends the program's own part of `bytes` to `own`.
void chatter_filter(Chatter *chatter, Slice bytes, Text *own);

// Appends what is still undecided, when nothing more has come.
void chatter_release(Chatter *chatter, Text *own);
