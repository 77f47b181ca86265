// Notices when a launcher has merged the output of several processes, and tagged each line.
// A zeroed Workers is ready.
#pragma once

#include "base/interner.h"
#include "base/regex.h"
#include "base/text.h"

enum { WORKER_TAGS = 6 };

typedef struct {
    Regex *tags[WORKER_TAGS];
    size_t texts_seen;
    uint64_t line; // of the latest tag
    size_t tag;
    Text name;
    Interner names; // that have logged a call
    uint32_t last_name;
} Workers;

// Takes text that is not part of a record.
void workers_see_text(Workers *workers, uint64_t line, Slice text);

// Takes a call on the tagged line. Returns the --split expression once the workers have taken
// turns, and else NULL.
const char *workers_see_call(Workers *workers);

// Leaves it ready for another file.
void workers_free(Workers *workers);
