// What `dnnlens run` saw of a program besides its log.
#pragma once

#include "base/interner.h"
#include "base/spool.h"
#include "parse/run_record.h"

enum { SAMPLES_PER_BLOCK = 1024 };

typedef struct {
    FunctionMode mode;
    FunctionKind kind;
    const char *name; // for people; NULL if the log never defined it
    const char *library;
    uint32_t id; // in the log
} Function;

// Such time is lost wherever it falls, within a logged call too.
static inline bool function_holds_up(const Function *function) {
    return function->mode == MODE_FAULT || function->mode == MODE_PREEMPTED;
}

typedef struct {
    Spool *spool;
    Interner *strings;
    Classifier *classifier;

    int64_t start; // these times are the log's timestamps
    int64_t end;   // of the program, or of what was recorded of it
    RunStart settings;
    bool has_exit;
    RunExit exit;
    double lost;
    ARRAY(Function) functions; // as they first appear, which is how samples name them
    Interner function_ids;
    int64_t sampled_us;     // from the start to the latest sample
    ARRAY(uint64_t) blocks; // offsets in the spool
    ARRAY(uint32_t) newest; // packed samples that are not yet in a block
} Recording;

// `record` is its start. The spool and the strings must outlive it.
Recording *recording_new(const RunRecord *record, Spool *spool, Interner *strings);
// Returns false if the record is damaged.
bool recording_add(Recording *recording, const RunRecord *record, Error *error);
void recording_free(Recording *recording);

static inline bool recording_has_samples(const Recording *recording) {
    return recording && (recording->blocks.count || recording->newest.count);
}

// Goes through the samples in order. One with its first two fields set is at the start.
typedef struct {
    const Recording *recording;
    Error *failure;
    size_t block;
    size_t next;
    size_t count;
    int64_t elapsed; // at the end of the block
    Sample samples[SAMPLES_PER_BLOCK];
} SampleCursor;

bool sample_cursor_refill(SampleCursor *cursor);

// The next sample if it is before `time`, and else NULL.
static inline const Sample *sample_cursor_next(SampleCursor *cursor, int64_t time) {
    if (cursor->next == cursor->count && !sample_cursor_refill(cursor))
        return NULL;
    return cursor->samples[cursor->next].time < time ? &cursor->samples[cursor->next++] : NULL;
}

// Makes the sample that was just taken the next one again.
static inline void sample_cursor_put_back(SampleCursor *cursor) {
    cursor->next--;
}
