#include "parse/chatter.h"

#include "parse/marker.h"

enum { LONGEST_WORD = 64 };

typedef enum { UNDECIDED, PROSE, RECORD } Opening;

// A marker also occurs in prose. In a record, one word follows it, and then more fields, a
// routine's arguments or a product's name.
static Opening judge_opening(MarkerMatch match, Slice text) {
    Slice rest = slice_between(match.start + match.length + 1, slice_end(text));
    size_t length = 0;
    while (length < rest.length && length < LONGEST_WORD &&
           (is_alphanumeric(rest.data[length]) || rest.data[length] == '_'))
        length++;
    if (length == rest.length)
        return UNDECIDED;
    bool is_mkl = match.marker == MARKER_MKL;
    bool fits = length && (is_mkl ? rest.data[length] == '(' || slice_starts(rest, "oneMKL ") ||
                                        slice_starts(rest, "oneAPI ")
                                  : strchr(",.:", rest.data[length]) != NULL);
    return fits ? RECORD : PROSE;
}

void chatter_filter(Chatter *chatter, Slice bytes, Text *own) {
    text_append(&chatter->undecided, bytes);
    Slice text = text_slice(&chatter->undecided);
    while (text.length) {
        if (chatter->in_record) {
            const char *end = slice_end(text);
            chatter->in_record = slice_end(slice_take(&text, '\n')) == end;
            continue;
        }
        MarkerMatch match = marker_find(text);
        const char *decided =
            match.marker == MARKER_NONE ? match.start - marker_unfinished(text) : match.start;
        text_append(own, slice_between(text.data, decided));
        text = slice_between(decided, slice_end(text));
        Opening opening = match.marker == MARKER_NONE ? UNDECIDED : judge_opening(match, text);
        if (opening == UNDECIDED)
            break;
        chatter->in_record = opening == RECORD;
        if (!chatter->in_record)
            text_append(own, (Slice){text.data, match.length});
        text = slice_after(text, match.length);
    }
    memmove(chatter->undecided.data, text.data, text.length);
    text_truncate(&chatter->undecided, text.length);
}

void chatter_release(Chatter *chatter, Text *own) {
    text_append(own, text_slice(&chatter->undecided));
    text_truncate(&chatter->undecided, 0);
}
