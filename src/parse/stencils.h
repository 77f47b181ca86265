// The fast reader of MKL's lines, which never repeat, since they hold addresses.
//
// A stencil is a line with holes for its addresses and its time. The reader guesses each line's
// stencil from the ones before it, and checks 16 bytes at a time that each is within its range.
// Any line that fits none is left to the general parser, which makes a stencil of it.
#pragma once

#include "parse/forms.h"
#include "parse/reading.h"

enum { RECENT_STENCILS = 32 };

typedef struct Stencil Stencil;

// A zeroed Stencils is ready.
typedef struct {
    Interner keys;
    ARRAY(const Stencil *) all;
    uint32_t guesses[GUESS_COUNT]; // an index, by a hash of the last few
    uint32_t history;
    uint32_t recent[RECENT_STENCILS];
    size_t recent_count;
    Text key;
} Stencils;

// Takes a whole line that the general parser has read as one call of `op`.
void stencils_learn(Stencils *stencils, Slice line, const Reading *reading, const Op *op);

// Reads whole lines from the start of `text` while they fit, and returns the rest.
Slice stencils_read_lines(Stencils *stencils, Slice text, Position *position, const Sink *sink);

void stencils_free(Stencils *stencils);
