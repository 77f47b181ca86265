// A thread's samples in order of time, at about 4 bytes each, in blocks that live in a spool.
#pragma once

#include "base/spool.h"
#include "parse/run_record.h"

enum { SAMPLE_WORDS_PER_BLOCK = 1024 };

// A zeroed list with its first two fields set is ready.
typedef struct {
    Spool *spool;
    int64_t origin;         // no sample is earlier
    int64_t first;          // the time of its first sample
    int64_t last_us;        // from the origin to the latest
    ARRAY(uint64_t) blocks; // offsets in the spool
    ARRAY(uint32_t) newest; // words that are not yet in a block
} SampleList;

// A sample that is out of order gets the time of the one before.
void sample_list_add(SampleList *list, const Sample *samples, size_t count, Error *error);
void sample_list_free(SampleList *list);

static inline bool sample_list_is_empty(const SampleList *list) {
    return !list || !(list->blocks.count || list->newest.count);
}

// Goes through single samples in order. One with its first two fields set is at the start.
typedef struct {
    const SampleList *list; // or NULL
    Error *failure;
    size_t block;
    size_t next_word;
    size_t word_count;
    int64_t elapsed;
    Sample ahead; // with a count of 0 when it has to be read
    Sample taken;
    uint32_t words[SAMPLE_WORDS_PER_BLOCK];
} SampleCursor;

bool sample_cursor_refill(SampleCursor *cursor);

// The next sample if it is before `time`, and else NULL.
static inline const Sample *sample_cursor_next(SampleCursor *cursor, int64_t time) {
    if ((!cursor->ahead.count && !sample_cursor_refill(cursor)) || cursor->ahead.time >= time)
        return NULL;
    cursor->taken = (Sample){cursor->ahead.time, cursor->ahead.function, 1, cursor->ahead.weight};
    cursor->ahead.time += SAMPLE_PERIOD_NS;
    cursor->ahead.count--;
    return &cursor->taken;
}

// Makes the sample that was just taken the next one again.
static inline void sample_cursor_put_back(SampleCursor *cursor) {
    cursor->ahead.time -= SAMPLE_PERIOD_NS;
    cursor->ahead.count++;
}
