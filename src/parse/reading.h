// One record taken apart, before anything is interned or counted.
#pragma once

#include "parse/catalog.h"
#include "parse/record.h"

typedef struct {
    enum {
        READ_IGNORED,
        READ_NOT_A_RECORD,
        READ_TIMED,
        READ_HEADER,
        READ_MESSAGE,
        READ_RUN,
        READ_DAMAGED
    } type;

    // READ_TIMED. `timed.op` is still to be looked up.
    TimedRecord timed;
    Slice key;             // equal keys mean the same op and event
    Slice lead;            // oneDNN: the text between the marker and the timestamp or key
    Slice rest;            // what follows the record in its line
    int time_digits;       // significant digits of the duration
    bool lacks_time;       // it is damaged, but its descriptor seems whole
    bool ends_in_time;     // so more digits could have followed
    bool lacks_threads;    // MKL: the line ends before it says on how many threads the call ran
    unsigned threads;      // MKL: how many the process has at least
    const char *time_text; // MKL: where in the record these two are
    Slice weights_text;
    Descriptor descriptor;

    Slice headers[HEADER_COUNT]; // READ_HEADER: those that are not empty
    MessageRecord message;       // READ_MESSAGE
    RunRecord run;               // READ_RUN
    const char *damage;          // READ_DAMAGED
} Reading;
