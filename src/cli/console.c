#include "cli/console.h"

#include <ctype.h>
#include <langinfo.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

#include "parse/sizes.h"

enum { LONGEST_WORD = 32, NARROWEST = 20, WIDEST = 10000 };

void console_say(const char *format, ...) {
    AutoText raw = {0};
    AutoText printable = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&raw, format, arguments);
    va_end(arguments);
    text_append_printable(&printable, text_slice(&raw));
    fprintf(stderr, "dnnlens: %s\n", text_string(&printable));
}

Page console_page(FILE *out, Format format) {
    const char *no_colour = getenv("NO_COLOR");
    const char *terminal = getenv("TERM");
    const char *columns = getenv("COLUMNS");
    struct winsize size = {0};
    bool is_terminal = isatty(fileno(out));
    if (is_terminal)
        ioctl(fileno(out), TIOCGWINSZ, &size);
    double width = size.ws_col ? size.ws_col : columns ? leading_number(slice_of(columns), 0) : 0;
    return (Page){
        .out = out,
        .format = format,
        .width = width >= NARROWEST && width <= WIDEST ? (size_t)width : 0,
        .colour = is_terminal && format == FORMAT_TABLE && !(no_colour && *no_colour) &&
                  !(terminal && string_is(terminal, "dumb")),
        .unicode = string_is(nl_langinfo(CODESET), "UTF-8"),
    };
}

// Insertions, deletions, replacements and swaps of neighbours, ignoring case.
static size_t edit_distance(Slice a, Slice b) {
    size_t table[LONGEST_WORD + 1][LONGEST_WORD + 1];
    for (size_t i = 0; i <= a.length; i++) {
        for (size_t j = 0; j <= b.length; j++) {
            size_t best = i + j;
            if (i && j)
                best = MIN(MIN(table[i - 1][j], table[i][j - 1]) + 1,
                           table[i - 1][j - 1] +
                               (tolower((unsigned char)a.data[i - 1]) != b.data[j - 1]));
            if (i > 1 && j > 1 && a.data[i - 1] == b.data[j - 2] && a.data[i - 2] == b.data[j - 1])
                best = MIN(best, table[i - 2][j - 2] + 1);
            table[i][j] = best;
        }
    }
    return table[a.length][b.length];
}

Label console_suggest(Slice word, const char *words) {
    Label suggestion = {""};
    size_t best = word.length > 4 ? 3 : 2;
    for (Slice rest = slice_of(words); rest.length && word.length && word.length <= LONGEST_WORD;) {
        Slice candidate = slice_take(&rest, ' ');
        bool begins_it = word.length > 2 && candidate.length > word.length &&
                         memcmp(candidate.data, word.data, word.length) == 0;
        size_t distance = begins_it                          ? 1
                          : candidate.length <= LONGEST_WORD ? edit_distance(word, candidate)
                                                             : best;
        if (distance < best) {
            best = distance;
            suggestion = label_printf("; did you mean '%.*s'?", SLICE_ARGS(candidate));
        }
    }
    return suggestion;
}
