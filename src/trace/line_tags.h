// Notices when a launcher has merged the output of several processes, and tagged each line.
// A zeroed LineTags is ready.
#pragma once

#include "base/interner.h"
#include "base/regex.h"
#include "base/text.h"

enum { TAG_COUNT = 6 };

typedef struct {
    Regex *tags[TAG_COUNT];
    size_t texts_seen;
    uint64_t line; // of the latest tag
    size_t tag;
    Text name;
    Interner names; // that have logged a call
    uint32_t last_name;
} LineTags;

// Takes text that is not part of a record.
void line_tags_see_text(LineTags *search, uint64_t line, Slice text);

// Takes a call on the tagged line. Returns the --split expression once the workers have taken
// turns, and else NULL.
const char *line_tags_see_call(LineTags *search);

// Leaves it ready for another file.
void line_tags_free(LineTags *search);
