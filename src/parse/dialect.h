// The kinds of record that are read, and the words that begin them, wherever in a line they stand.
#pragma once

#include "parse/reading.h"

typedef enum {
    MARKER_ONEDNN,
    MARKER_DNNL,
    MARKER_MKLDNN,
    MARKER_GRAPH,
    MARKER_MKL,
    MARKER_ZEN_HEADER,
    MARKER_ZEN_PROFILE,
    MARKER_ZEN_COUNTERS,
    MARKER_ZEN_LIBRARY,
    MARKER_RUN,
    MARKER_NONE
} Marker;

// What reading a record needs besides its text.
typedef struct {
    Marker marker;
    bool gpu_untimed; // the header names a version whose GPU calls have no time
    Text *scratch;    // holds fields that the log does not spell out
} ReadContext;

typedef enum { OPENING_UNDECIDED, OPENING_PROSE, OPENING_RECORD } Opening;

// Each function's text starts after the marker's separator.
typedef struct {
    const char *marker;
    uint8_t length;
    uint8_t anchor; // where it has its "_v", "_V" or "[P"
    char separator;
    bool lacks_clock; // so `run` stamps its calls
    // Returns why the record is damaged, or NULL.
    const char *(*read)(Slice text, const ReadContext *context, Reading *reading);
    // Optional: fills the descriptor from the key, when the op is new.
    void (*describe)(Slice key, Text *scratch, Descriptor *op);
    // Tells a record from prose by the start of a line that is still being written.
    Opening (*judge)(Slice text);
} Dialect;

extern const Dialect DIALECTS[MARKER_NONE];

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

// The length of the name that `text` starts with.
size_t word_length(Slice text);
