// The words that begin a record, wherever in a line they stand.
#pragma once

#include "base/slice.h"

typedef enum {
    MARKER_ONEDNN,
    MARKER_DNNL,
    MARKER_MKLDNN,
    MARKER_GRAPH,
    MARKER_MKL,
    MARKER_RUN,
    MARKER_NONE
} Marker;

// With the character after it, no marker is longer.
enum { MARKER_REACH = 21 };

typedef struct {
    Marker marker;
    const char *start; // the end of the text when there is none
    size_t length;     // without the separator that follows
} MarkerMatch;

MarkerMatch marker_find(Slice text);

// How many bytes at the end of `text` could be the start of a marker.
size_t marker_unfinished(Slice text);
