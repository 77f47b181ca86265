// Reduces what all threads do to one sample per period of wall time: what the program is waiting
// for. That is the function of its leading thread or, while that one spins or sleeps, of another
// that works. So a recording's size does not depend on the number of threads.
#pragma once

#include "base/interner.h"
#include "parse/run_record.h"
#include "record/events.h"

typedef struct {
    enum { THREAD_ASLEEP, THREAD_RUNNING, THREAD_PREEMPTED } state;
    double score; // for its recent work
    int64_t scored;
} ThreadState;

// A function's number is its location's times this, plus its mode. So a mode alone is the function
// that stands for time without a sample.
enum { MODE_SLOTS = 16 };

// A zeroed Focus with its first field set is ready.
typedef struct {
    bool sees_kernel;
    Samples samples;   // the result, for the caller to take
    size_t most_ready; // threads that wanted a CPU at once, for longer than a moment

    Interner thread_ids;
    ARRAY(ThreadState) threads;
    bool has_lead;
    uint32_t lead;
    int64_t clock;
    int64_t unsampled; // of the lead's time on a CPU
    int64_t away;      // and off it
    int64_t left_cpu;
    bool faulted;
    Sample other_work; // the latest sample of a working thread but the lead
    size_t ready;
    size_t preempted;
    int64_t last_preemption;
    int64_t last_sample;
} Focus;

// `wall_class` is that of `function`.
void focus_sample(Focus *focus, const PerfEvent *seen, uint32_t function, unsigned wall_class);

// Takes any other report.
void focus_note(Focus *focus, const PerfEvent *seen);

// Accounts for the time up to `time`.
void focus_advance(Focus *focus, int64_t time);
void focus_free(Focus *focus);
