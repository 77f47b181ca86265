// What the parser finds in a log, and the sink that receives it.
#pragma once

#include "parse/run_record.h"

typedef enum {
    TIMED_CALL,
    TIMED_UNTIMED_CALL, // a GPU call that was printed without a time
    TIMED_INNER_CALL,   // part of the next call: an ACL kernel, GPU zero padding
    TIMED_CREATE,       // from a version that does not say whether the cache had it
    TIMED_CACHE_MISS,
    TIMED_CACHE_HIT,
    TIMED_NESTED_CREATE,
    TIMED_COMPILE,
    TIMED_SIGHTING, // no call: a damaged record, which lacks only its time
} TimedType;

typedef struct {
    const Op *op;
    int64_t timestamp; // ns at the start, or NO_TIMESTAMP
    int64_t duration;  // ns
    uint64_t line;
    TimedType type;
    uint16_t weights; // MKL: a hash of the right-hand side's address. 0 when unknown
    uint8_t lane;     // MKL: 1 + the caller's number when others may have run beside it, else 0
    bool arrived;     // the timestamp is only when its line arrived
    bool relative;    // the timestamp counts from the library's own start
} TimedRecord;

typedef enum {
    HEADER_VERSION,
    HEADER_COMMIT,
    HEADER_RUNTIME,
    HEADER_THREADS,
    HEADER_ISA,
    HEADER_GPU,
    HEADER_FILTER,
    HEADER_MKL,
    HEADER_MKL_ISA, // the processors that its kernels are for
    HEADER_COUNT,
} HeaderField;

typedef enum { MESSAGE_DISPATCH, MESSAGE_CHECK, MESSAGE_WARNING, MESSAGE_ERROR } MessageType;

typedef struct {
    MessageType type;
    Slice subject;
    Slice text;
    Slice location; // in oneDNN's source, or empty
    // Empty unless the record names the op.
    Slice impl;
    Slice tensors;
    Slice shape;
    uint64_t line;
} MessageRecord;

// Slices are valid only during the call.
typedef struct {
    void *context;
    void (*timed)(void *context, const TimedRecord *record);
    void (*header)(void *context, uint64_t line, HeaderField field, Slice value);
    void (*message)(void *context, const MessageRecord *record);
    void (*damage)(void *context, uint64_t line, const char *reason);
    void (*run)(void *context, uint64_t line, const RunRecord *record);
    // Everything that is not a record: prefixes and the program's own output.
    void (*text)(void *context, uint64_t line, Slice text);
} Sink;
