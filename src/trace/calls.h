// A stream's top-level calls in order, at 12 to 16 bytes each, in blocks that live in a spool.
#pragma once

#include "base/array.h"
#include "base/spool.h"

enum {
    CALL_STAMPED = 1,   // its start is the log's, not an estimate
    CALL_NEW_RUN = 2,   // the program was started again before it
    CALL_PASS_MARK = 4, // the program printed a marker before it
    CALL_LAYER_MARK = 8,
    CALL_ARRIVED = 16, // its start is reckoned from when its line arrived
    CALL_EDGE = 32,    // it is no call: `op` is an edge of a span
};

enum { CALLS_PER_BLOCK = 1024, MAX_OP_ID = (1 << 24) - 1 };

typedef struct {
    int64_t start; // ns on the stream's timeline
    int64_t duration;
    uint64_t line;
    uint32_t op;
    uint16_t weights; // as in TimedRecord
    uint8_t flags;
    uint8_t thread; // as in TimedRecord; not stored
} Call;

typedef struct {
    uint64_t offset;
    size_t size;
} CallBlock;

// A zeroed list with its spool set is ready.
typedef struct {
    Spool *spool;
    ARRAY(CallBlock) blocks;
    uint64_t count;
} CallList;

// Every block but the last must hold CALLS_PER_BLOCK calls.
bool calls_append_block(CallList *list, const Call *calls, size_t count, Error *error);

// Fills `calls` and returns how many, or 0 past the end and on failure.
size_t calls_read_block(const CallList *list, uint64_t block, Call calls[CALLS_PER_BLOCK],
                        Error *error);
