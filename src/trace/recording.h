// What `dnnlens run` saw of a program besides its log.
#pragma once

#include <math.h>

#include "base/interner.h"
#include "trace/samples.h"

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

// It waits for work, as far as anything shows.
static inline bool function_sleeps(const Function *function) {
    return function->mode == MODE_ASLEEP ||
           (function->mode == MODE_BLOCKED && function->kind.wall_class != WALL_COMMUNICATION);
}

typedef struct {
    ThreadId id;
    SampleList samples;
} SampledThread;

typedef struct {
    int64_t from;
    int64_t until;
} Stop;

typedef struct {
    Spool *spool;
    Interner *strings;
    Classifier *classifier;

    int64_t start; // these times are the log's timestamps
    int64_t end;   // of the program, or of what was recorded of it
    RunStart settings;
    bool has_exit;
    RunExit exit;
    uint32_t most_weight;      // of a sample
    double lost;               // samples
    double dropped;            // lines
    ARRAY(Function) functions; // as they first appear, which is how samples name them
    Interner function_ids;
    ARRAY(SampledThread *) threads; // version 1 has one, without ids, for the whole program
    Interner thread_ids;
    ARRAY(SampleList *) reduced;
    ARRAY(Stop) stops; // in order
} Recording;

// `record` is its start. The spool and the strings must outlive it.
Recording *recording_new(const RunRecord *record, Spool *spool, Interner *strings);
// Returns false if the record is damaged.
bool recording_add(Recording *recording, const RunRecord *record, Error *error);
void recording_free(Recording *recording);

// NULL if the thread has none.
const SampledThread *recording_find_thread(const Recording *recording, ThreadId id);

static inline bool recording_has_samples(const Recording *recording) {
    return recording && recording->threads.count;
}

// When recording began, which --delay puts after the program's start.
static inline int64_t recording_first_time(const Recording *recording) {
    return recording->start + (int64_t)recording->settings.delay_ns;
}

// How many the program could keep busy, by its affinity and its cgroup's quota.
static inline double recording_cpus(const Recording *recording) {
    return recording->settings.quota < recording->settings.cpus ? recording->settings.quota
                                                                : recording->settings.cpus;
}
