// Exit statuses, messages on standard error, and what the terminal can show.
#pragma once

#include "base/units.h"
#include "report/page.h"

enum {
    EXIT_DONE = 0,
    EXIT_NOTHING = 1, // nothing to report
    EXIT_GATE = 1,    // a requested gate tripped
    EXIT_TROUBLE = 2,
};

// "dnnlens: ...", made printable, since messages quote file names and logs.
__attribute__((format(printf, 1, 2))) void console_say(const char *format, ...);

// Says it and yields EXIT_TROUBLE.
#define TROUBLE(...) (console_say(__VA_ARGS__), EXIT_TROUBLE)

// Says it and yields false.
#define REFUSE(...) (console_say(__VA_ARGS__), false)

// A page with the width and colour that `out` allows.
Page console_page(FILE *out, Format format);

// "; did you mean 'x'?" for the nearest of the blank-separated words, or "".
Label console_suggest(Slice word, const char *words);
