// The push parser: takes any slices of a log's bytes, and hands records to a sink.
// How the bytes are sliced changes nothing.
#pragma once

#include "parse/catalog.h"
#include "parse/record.h"

typedef struct Parser Parser;

typedef enum {
    INPUT_WHOLE,
    INPUT_BROKEN,      // an unfinished record is damaged, since even its time may be cut
    INPUT_INTERRUPTED, // an unfinished record is left unread
} InputEnd;

typedef struct {
    uint64_t lines;
    uint64_t rejoined;  // records that were wrapped over several lines
    size_t wrap_column; // where damaged records keep ending, or 0
} FileTally;

// The catalog must outlive the parser.
Parser *parser_new(Catalog *catalog, const Sink *sink);
void parser_free(Parser *parser);

// Reads nothing once the catalog has overflowed.
void parser_feed(Parser *parser, Slice bytes);

// Ends a file. The next bytes are line 1 of another.
FileTally parser_end_file(Parser *parser, InputEnd end);
