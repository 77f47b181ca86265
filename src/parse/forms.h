// The descriptors seen so far, as text, and the fast reader of lines that repeat one.
//
// A long log is a few hundred descriptors in a recurring order. So the reader guesses each line's
// descriptor from the ones before it, confirms the guess with one comparison and reads two numbers.
// Any line that is not clean and known is left to the general parser.
#pragma once

#include "base/interner.h"
#include "parse/record.h"

enum { GUESS_COUNT = 4096, LEAD_SIZE = 24 };

typedef struct {
    const char *key;
    const Op *op;
    uint32_t length;
    uint8_t type; // TimedType
    bool is_op_record;
} Form;

typedef struct {
    Interner keys;
    ARRAY(Form) all;
    uint32_t guesses[GUESS_COUNT]; // a form's id, by a hash of the last few
    uint32_t history;
    char lead[LEAD_SIZE]; // what comes before the timestamp: "onednn_verbose,v1,"
    size_t lead_length;
} Forms;

// Where a reader stands in its file.
typedef struct {
    uint64_t line;
    size_t widest;    // the longest line with a record in it
    unsigned threads; // the most that MKL's calls have shown
} Position;

// Another core has read the text, so fetching it takes longer than parsing it, unless that starts
// early.
static inline void fetch_ahead(const char *line, const char *next, const char *end) {
    enum { AHEAD = 4096, CACHE_LINE = 64 };
    for (const char *at = line; at < next && end - at > AHEAD; at += CACHE_LINE)
        __builtin_prefetch(at + AHEAD);
}

static inline uint32_t history_after(uint32_t history, uint32_t id) {
    return history << 2 ^ (id * 2654435761U) >> 20;
}

const Form *forms_find(const Forms *forms, Slice key);
void forms_add(Forms *forms, Slice key, const Op *op, TimedType type, bool is_op_record);
void forms_set_lead(Forms *forms, Slice lead);

// Reads whole lines from the start of `text` while they are known, and returns the rest.
Slice forms_read_lines(Forms *forms, Slice text, Position *position, const Sink *sink);

// The same for the records of the products that `run` has timed.
Slice forms_read_op_records(Forms *forms, Slice text, Position *position, const Sink *sink);

void forms_free(Forms *forms);
