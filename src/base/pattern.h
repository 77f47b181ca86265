// A user's regular expression, in PCRE2 syntax.
#pragma once

#include "base/error.h"
#include "base/slice.h"

typedef struct Pattern Pattern;

// `option` names the flag in error messages. Both strings must outlive the pattern.
Pattern *pattern_new(const char *expression, const char *option, Error *error);
void pattern_free(Pattern *pattern);

const char *pattern_option(const Pattern *pattern);
bool pattern_has_matched(const Pattern *pattern);

// `capture`, if given, receives the first group, or the whole match when there is no group.
// A search that gives up counts as no match and sets `error`.
bool pattern_search(Pattern *pattern, Slice subject, Slice *capture, Error *error);
