// A user's regular expression, in PCRE2 syntax.
#pragma once

#include "base/error.h"
#include "base/slice.h"

typedef struct Regex Regex;

// `option` names the flag in error messages. Both strings must outlive the regex.
Regex *regex_new(const char *expression, const char *option, Error *error);
void regex_free(Regex *regex);

const char *regex_option(const Regex *regex);
bool regex_has_matched(const Regex *regex);

// `capture`, if given, receives the first group, or the whole match when there is no group.
// A search that gives up counts as no match and sets `error`.
bool regex_search(Regex *regex, Slice subject, Slice *capture, Error *error);
