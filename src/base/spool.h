// Append-only bytes that move to an unnamed temporary file once they outgrow memory.
// A zeroed Spool is ready.
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "base/text.h"

typedef struct {
    Text tail; // what has not been written out
    uint64_t written;
    bool has_file;
    int file;
} Spool;

bool spool_append(Spool *spool, Slice bytes, Error *error);

// Reads back what one spool_append() stored.
bool spool_read(const Spool *spool, uint64_t offset, void *bytes, size_t size, Error *error);

static inline uint64_t spool_size(const Spool *spool) {
    return spool->written + spool->tail.length;
}
void spool_free(Spool *spool);
