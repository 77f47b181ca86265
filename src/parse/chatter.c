#include "parse/chatter.h"

#include "parse/scanner.h"

typedef enum { LINE_OWN, LINE_CALL, LINE_OTHER_RECORD } LineType;

// `text` runs from the marker to the end of its line. A line that only mentions a record does not
// read as one, or has words before and after it.
static LineType judge_line(Slice text, MarkerMatch match, bool mid_line) {
    const Dialect *dialect = &DIALECTS[match.marker];
    Slice fields = slice_trim(slice_after(text, match.length + 1), "\r");
    AutoText scratch = {0};
    Reading reading = {0};
    if (text.data[match.length] != dialect->separator || dialect->judge(fields) == OPENING_PROSE ||
        dialect->read(fields, &(ReadContext){match.marker, false, &scratch}, &reading))
        return LINE_OWN;
    if (reading.type == READ_TIMED)
        return mid_line && slice_trim(reading.rest, " ").length ? LINE_OWN : LINE_CALL;
    return reading.type == READ_NOT_A_RECORD || (mid_line && reading.type != READ_RUN)
               ? LINE_OWN
               : LINE_OTHER_RECORD;
}

bool chatter_is_call(Slice line) {
    MarkerMatch match = marker_find(line);
    return match.marker != MARKER_NONE &&
           judge_line(slice_between(match.start, slice_end(line)), match, false) == LINE_CALL;
}

static void show(Chatter *chatter, Slice text, Text *own) {
    text_append(own, text);
    chatter->mid_line = text.length ? !slice_ends(text, "\n") : chatter->mid_line;
}

void chatter_filter(Chatter *chatter, Slice bytes, Text *own) {
    text_append(&chatter->undecided, bytes);
    Slice text = text_slice(&chatter->undecided);
    while (text.length) {
        MarkerMatch match = marker_find(text);
        const char *decided =
            match.marker == MARKER_NONE ? match.start - marker_unfinished(text) : match.start;
        show(chatter, slice_between(text.data, decided), own);
        text = slice_between(decided, slice_end(text));
        Slice rest = text;
        Slice line = slice_take(&rest, '\n');
        if (line.length == text.length && text.length <= MAX_RECORD)
            break;
        LineType type =
            line.length == text.length ? LINE_OWN : judge_line(line, match, chatter->mid_line);
        chatter->has_calls |= type == LINE_CALL;
        if (type == LINE_OWN)
            show(chatter, slice_between(text.data, rest.data), own);
        text = rest;
    }
    memmove(chatter->undecided.data, text.data, text.length);
    text_truncate(&chatter->undecided, text.length);
}

void chatter_release(Chatter *chatter, bool at_end, Text *own) {
    Slice text = text_slice(&chatter->undecided);
    MarkerMatch match = marker_find(text);
    if (!at_end && match.marker != MARKER_NONE && !chatter->mid_line &&
        DIALECTS[match.marker].judge(slice_after(text, match.length + 1)) == OPENING_RECORD)
        return;
    show(chatter, text, own);
    text_truncate(&chatter->undecided, 0);
}
