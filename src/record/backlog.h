// Puts reports that come from several buffers in order of time.
#pragma once

#include <stdint.h>

#include "base/array.h"
#include "base/text.h"

typedef struct {
    int64_t time;
    size_t offset;
    size_t size;
} Queued;

// The caller appends reports to `bytes`, and lists each in `queue`. A zeroed Backlog is ready.
typedef struct {
    Text bytes;
    ARRAY(Queued) queue;
} Backlog;

// Hands over the reports up to `until`, and keeps the others.
void backlog_drain(Backlog *backlog, int64_t until,
                   void (*take)(void *context, int64_t time, Slice report), void *context);
void backlog_free(Backlog *backlog);
