#include "parse/chatter.h"

#include "parse/dialect.h"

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
        Opening opening = match.marker == MARKER_NONE
                              ? OPENING_UNDECIDED
                              : DIALECTS[match.marker].judge(slice_after(text, match.length + 1));
        if (opening == OPENING_UNDECIDED)
            break;
        chatter->in_record = opening == OPENING_RECORD;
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
