// Covers each thread's wall time with samples. The kernel samples a thread only while it is
// on a CPU, so the rest follows from its context switches.
#pragma once

#include "base/interner.h"
#include "parse/run_record.h"
#include "record/events.h"

// A function's number is its location's times this, plus its mode. So a mode alone is the function
// that stands for time without a sample.
enum { MODE_SLOTS = 16 };

typedef struct {
    ThreadId id;
    enum { THREAD_UNKNOWN, THREAD_ASLEEP, THREAD_RUNNING, THREAD_PREEMPTED } state;
    int64_t clock;     // its time up to here is accounted for
    int64_t unsampled; // of its time on a CPU
    uint64_t computing_samples;
    bool faulted;
    bool is_loading;
    Samples samples; // for the caller to take
} ThreadActivity;

// A zeroed Activity with its first field set is ready.
typedef struct {
    bool sees_kernel;
    bool is_sparse;
    Interner ids;
    ARRAY(ThreadActivity) threads;
    ARRAY(uint32_t) with_samples; // threads that have some
    size_t ready;
    size_t most_ready;          // threads that wanted a CPU at once while a known kernel ran
    int64_t missed;             // CPU time of threads that have ended, which no sample shows yet
    int64_t last_computing;     // the time of the latest sample in an op's kernel
    int64_t last_new_computing; // the same among new threads
} Activity;

// `wall_class` is that of `function`.
void activity_sample(Activity *activity, const PerfEvent *seen, uint32_t function,
                     unsigned wall_class);

// Whether all threads that compute have had enough samples, so that fewer will do from now on. A
// short-lived thread needs dense ones, since its clock starts with it.
bool activity_allows_sparse(const Activity *activity);

// The thread has slept in `function` since `start`.
void activity_name_wait(Activity *activity, const PerfEvent *seen, int64_t start,
                        uint32_t function);

// Takes any other report.
void activity_note(Activity *activity, const PerfEvent *seen);

// Accounts for all threads up to `time`.
void activity_finish(Activity *activity, int64_t time);
void activity_free(Activity *activity);
