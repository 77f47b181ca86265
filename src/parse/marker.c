#include "parse/marker.h"

static const struct {
    const char *word;
    size_t length;
    size_t underscore;
} MARKERS[MARKER_NONE] = {
    [MARKER_ONEDNN] = {"onednn_verbose", 14, 6}, [MARKER_DNNL] = {"dnnl_verbose", 12, 4},
    [MARKER_MKLDNN] = {"mkldnn_verbose", 14, 6}, [MARKER_GRAPH] = {"onednn_graph_verbose", 20, 12},
    [MARKER_MKL] = {"MKL_VERBOSE", 11, 3},       [MARKER_RUN] = {"dnnlens_verbose", 15, 7},
};

// grep's colours and Markdown's bold can come between a marker and its separator.
static bool can_follow(Marker marker, char c) {
    return c == (marker == MARKER_MKL ? ' ' : ',') || c == '\x1b' || c == '*';
}

MarkerMatch marker_find(Slice text) {
    const char *end = slice_end(text);
    for (const char *at = text.data; end - at > 1 && (at = memchr(at, '_', (size_t)(end - at - 1)));
         at++) {
        if (at[1] != 'v' && at[1] != 'V')
            continue;
        for (Marker marker = 0; marker < MARKER_NONE; marker++) {
            size_t length = MARKERS[marker].length;
            if ((size_t)(at - text.data) < MARKERS[marker].underscore)
                continue;
            const char *start = at - MARKERS[marker].underscore;
            if ((size_t)(end - start) > length && *start == MARKERS[marker].word[0] &&
                memcmp(start, MARKERS[marker].word, length) == 0 &&
                can_follow(marker, start[length]))
                return (MarkerMatch){marker, start, length};
        }
    }
    return (MarkerMatch){MARKER_NONE, end, 0};
}

size_t marker_unfinished(Slice text) {
    for (size_t length = text.length < MARKER_REACH ? text.length : MARKER_REACH; length;
         length--) {
        for (Marker marker = 0; marker < MARKER_NONE; marker++) {
            if (length <= MARKERS[marker].length &&
                memcmp(slice_end(text) - length, MARKERS[marker].word, length) == 0)
                return length;
        }
    }
    return 0;
}
