#include "parse/chatter.h"

#include "parse/marker.h"

// "MKL_VERBOSE " also occurs in prose, where no routine or product name follows it.
static bool begins_record(MarkerMatch match, Slice text) {
    Slice rest = slice_between(match.start + match.length + 1, slice_end(text));
    return match.marker != MARKER_MKL || (rest.data[0] >= 'A' && rest.data[0] <= 'Z') ||
           rest.data[0] == 'o';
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
        if (match.marker == MARKER_NONE || text.length == match.length + 1)
            break;
        chatter->in_record = begins_record(match, text);
        if (!chatter->in_record)
            text_append(own, (Slice){text.data, match.length});
        text = slice_after(text, match.length);
    }
    memmove(chatter->undecided.data, text.data, text.length);
    text_truncate(&chatter->undecided, text.length);
}

void chatter_finish(Chatter *chatter, Text *own) {
    text_append(own, text_slice(&chatter->undecided));
    text_free(&chatter->undecided);
}
