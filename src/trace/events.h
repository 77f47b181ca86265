// A thread's events in order, at 12 to 16 bytes each, in blocks that live in a spool.
#pragma once

#include "base/array.h"
#include "base/spool.h"

enum { EVENTS_PER_BLOCK = 1024, MAX_OP_ID = (1 << 24) - 1 };

typedef enum {
    EVENT_CALL,  // a top-level one
    EVENT_BEGIN, // of a span
    EVENT_END,
    EVENT_CUT, // of a span whose end the log lacks
} EventType;

typedef struct {
    int64_t start; // ns on the thread's timeline
    int64_t duration;
    uint64_t line;
    union {
        uint32_t op;
        uint32_t span;
    };
    uint16_t weights; // these two are as in TimedRecord; the lane is not stored
    uint8_t lane;
    union {
        struct __attribute__((packed)) {
            EventType type : 2;
            bool stamped : 1;  // its start is the log's, not an estimate
            bool arrived : 1;  // that is reckoned from when its line arrived
            bool mistimed : 1; // the log's time for it is impossible, and is not used
            bool new_run : 1;  // the program was started again before it
        };
        uint8_t flags;
    };
} Event;

typedef struct {
    uint64_t offset;
    size_t size;
} EventBlock;

// A zeroed list with its spool set is ready.
typedef struct {
    Spool *spool;
    ARRAY(EventBlock) blocks;
    uint64_t count;
} EventList;

// Every block but the last must hold EVENTS_PER_BLOCK events.
bool events_append_block(EventList *list, const Event *events, size_t count, Error *error);

// Fills `events` and returns how many, or 0 past the end and on failure.
size_t events_read_block(const EventList *list, uint64_t block, Event events[EVENTS_PER_BLOCK],
                         Error *error);
