#include "parse/dialect.h"

#include "parse/mkl.h"
#include "parse/readers.h"

enum { LONGEST_WORD = 64 };

size_t word_length(Slice text) {
    size_t length = 0;
    while (length < text.length && length < LONGEST_WORD &&
           (is_alphanumeric(text.data[length]) || text.data[length] == '_'))
        length++;
    return length;
}

static Opening judge_fields(Slice text) {
    size_t length = word_length(text);
    return length == text.length                        ? OPENING_UNDECIDED
           : length && strchr(",.:", text.data[length]) ? OPENING_RECORD
                                                        : OPENING_PROSE;
}

static const char *read_run(Slice text, const ReadContext *context, Reading *reading) {
    (void)context;
    if (slice_skip(&text, "v2,op,"))
        return op_record_read(text, reading);
    reading->type = READ_RUN;
    return run_record_read(text, &reading->run);
}

#define MARKED(word, before_anchor)                                                                \
    .marker = (word), .length = sizeof(word) - 1, .anchor = sizeof(before_anchor) - 1
#define ONEDNN(name)                                                                               \
    { MARKED(name "_verbose", name), .separator = ',', .read = onednn_read, .judge = judge_fields }

#define ZENDNN(word, after)                                                                        \
    {                                                                                              \
        MARKED(word, ""), .separator = (after), .lacks_clock = true, .read = zendnn_read,          \
                          .judge = zendnn_judge                                                    \
    }

const Dialect DIALECTS[MARKER_NONE] = {
    [MARKER_ONEDNN] = ONEDNN("onednn"),
    [MARKER_DNNL] = ONEDNN("dnnl"),
    [MARKER_MKLDNN] = ONEDNN("mkldnn"),
    [MARKER_GRAPH] = ONEDNN("onednn_graph"),
    [MARKER_MKL] = {MARKED("MKL_VERBOSE", "MKL"), .separator = ' ', .lacks_clock = true,
                    .read = mkl_read, .describe = mkl_describe, .judge = mkl_judge},
    [MARKER_ZEN_HEADER] = ONEDNN("zendnn"),
    [MARKER_ZEN_PROFILE] = ZENDNN("[PROF", ':'),
    [MARKER_ZEN_COUNTERS] = ZENDNN("[PERF", ':'),
    [MARKER_ZEN_LIBRARY] = ZENDNN("[PROF  ", ' '),
    [MARKER_RUN] = {MARKED(RUN_MARKER, "dnnlens"), .separator = ',', .read = read_run,
                    .describe = op_record_describe, .judge = judge_fields},
};

// grep's colours and Markdown's bold can come between a marker and its separator.
static bool can_follow(const Dialect *dialect, char c) {
    return c == dialect->separator || c == '\x1b' || c == '*';
}

// The first marker whose anchor is `first` and then `second` in either case.
static MarkerMatch find_anchored(Slice text, char first, char second) {
    const char *end = slice_end(text);
    for (const char *at = text.data;
         end - at > 1 && (at = memchr(at, first, (size_t)(end - at - 1))); at++) {
        for (Marker marker = 0; (at[1] | 0x20) == second && marker < MARKER_NONE; marker++) {
            const Dialect *dialect = &DIALECTS[marker];
            if (at - text.data < dialect->anchor)
                continue;
            const char *start = at - dialect->anchor;
            if (end - start > dialect->length && *start == *dialect->marker &&
                memcmp(start, dialect->marker, dialect->length) == 0 &&
                can_follow(dialect, start[dialect->length]))
                return (MarkerMatch){marker, start, dialect->length};
        }
    }
    return (MarkerMatch){MARKER_NONE, end, 0};
}

MarkerMatch marker_find(Slice text) {
    MarkerMatch word = find_anchored(text, '_', 'v');
    MarkerMatch bracket = find_anchored(slice_between(text.data, word.start), '[', 'p');
    return bracket.marker == MARKER_NONE ? word : bracket;
}

size_t marker_unfinished(Slice text) {
    for (size_t length = slice_at_most(text, MARKER_REACH).length; length; length--) {
        for (Marker marker = 0; marker < MARKER_NONE; marker++) {
            if (length <= DIALECTS[marker].length &&
                memcmp(slice_end(text) - length, DIALECTS[marker].marker, length) == 0)
                return length;
        }
    }
    return 0;
}
