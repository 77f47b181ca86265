// Delivers the bytes of a file or pipe, decompressed and as UTF-8, as they arrive.
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "base/slice.h"

typedef enum {
    READER_GO_ON,
    READER_STOP,
} ReaderOrder;

typedef struct {
    uint64_t bytes_read;
    uint64_t size; // 0 for a pipe or a followed file
} ReadProgress;

typedef struct {
    int descriptor;
    const char *name;
    bool follow; // wait for a file to grow

    void *context;
    bool (*consume)(void *context, Slice bytes);               // false stops the reading
    ReaderOrder (*poll)(void *context, ReadProgress progress); // before reads and if idle; or NULL
    void (*restart)(void *context, const char *change); // a followed file is read from its start
} Reader;

typedef enum {
    READ_COMPLETE,
    READ_STOPPED, // by `consume` or `poll`
    READ_FAILED,  // what was delivered before the failure is good
} ReadResult;

ReadResult reader_run(const Reader *reader, Error *error);
