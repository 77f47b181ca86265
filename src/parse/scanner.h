// Cuts a stream of bytes into pieces: a piece ends at a newline or where a marker begins.
// The pieces do not depend on how the bytes were sliced, and a line can be of any length.
#pragma once

#include "parse/dialect.h"

enum { MAX_RECORD = 1024 * 1024 };

typedef struct {
    Slice text;      // at most MAX_RECORD bytes of it
    Marker marker;   // that it starts with, or MARKER_NONE
    uint64_t column; // of its first byte
    bool ends_line;
    bool overlong;
} Piece;

// A zeroed Scanner with its callback set is ready.
typedef struct {
    void (*deliver)(void *context, const Piece *piece);
    void *context;
    Text carry;       // the unfinished piece
    size_t searched;  // no further marker begins in the carry before this
    uint64_t dropped; // bytes cut from the middle of the carry
    uint64_t column;
} Scanner;

// Consumes `bytes` up to and including their first newline, and returns the rest.
Slice scanner_feed_line(Scanner *scanner, Slice bytes);

// Delivers a last line without a newline if it `is_whole`. Returns whether a record is left unread.
bool scanner_end(Scanner *scanner, bool is_whole);

static inline bool scanner_between_lines(const Scanner *scanner) {
    return !scanner->carry.length;
}
void scanner_free(Scanner *scanner);
