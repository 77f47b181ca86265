// Writes the channel's entries as the lines of a log. A zeroed Transcript with its first two fields
// set is ready.
#pragma once

#include "base/interner.h"
#include "parse/run_record.h"
#include "record/preload/channel.h"

// The start of a line whose end has not come.
typedef struct {
    ThreadId writer;
    Text text;
} PartialLine;

typedef struct {
    Channel *channel;
    Text *log;
    ThreadId current; // whose lines the log is at
    ARRAY(PartialLine) partial;
    ThreadId relayed_by; // whom the lines from the relay count for
    int64_t clock_start; // of ZenDNN, on the log's clock; or 0
    int64_t latest_clock;
    Interner echoes; // lines that are in the log, and have yet to come through the relay
    ARRAY(uint32_t) echo_counts;
} Transcript;

void transcript_add(Transcript *transcript, const Entry *entry, Slice bytes);

// What the program left of a last line on its output.
Slice transcript_last_words(Transcript *transcript);
void transcript_free(Transcript *transcript);
