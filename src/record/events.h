// The kernel's reports on the programs that we start, through perf_event_open, in order of time.
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "parse/run_record.h"
#include "record/place.h"

// Registers have DWARF's numbers.
#if defined(__aarch64__)
enum { DWARF_REGISTERS = 32, STACK_POINTER = 31 };
#else
enum { DWARF_REGISTERS = 17, STACK_POINTER = 7 };
#endif

typedef enum {
    SEEN_SAMPLE,
    SEEN_FAULTS, // a batch of page faults; only where no sample shows them
    SEEN_SWITCH_IN,
    SEEN_SLEEP,
    SEEN_PREEMPTION,
    SEEN_MAP,
    SEEN_FORK,
    SEEN_EXEC,
    SEEN_EXIT,
    SEEN_LOSS,
    SEEN_CLOCK, // sampling has become dense or sparse
    SEEN_WAIT,  // these two come from the program itself, and have the bytes of their entries
    SEEN_LOADING,
} PerfEventType;

typedef struct {
    PerfEventType type;
    int64_t time;
    uint32_t process;
    uint32_t thread;
    uint32_t parent;  // of a fork
    bool is_sparse;   // the clock of a sample, or the new one
    uint64_t address; // of a sample, in the program; of a mapping
    FunctionMode place;
    uint64_t registers[DWARF_REGISTERS]; // 0 but for those that unwinding needs
    Slice bytes;                         // the top of its stack
    uint64_t length;                     // of a mapping; the number of lost reports
    int64_t since;                       // of a loss
    uint64_t offset;
    uint64_t inode;
    const char *path;
} PerfEvent;

// Of a thread's CPU time. The sparse one is not round, or a program that keeps a beat would be
// sampled at the same points of every pass.
static inline int64_t sampling_period(bool is_sparse) {
    return is_sparse ? 3963000 : SAMPLE_PERIOD_NS;
}

typedef struct PerfEvents PerfEvents;

// Covers the process from its next exec on, and its children. Until perf_events_start(), a delayed
// one reports only what is mapped. NULL, with the reason and its remedy, when the kernel refuses.
PerfEvents *perf_events_open(pid_t process, bool is_delayed, bool *with_kernel, Error *refusal);
void perf_events_start(PerfEvents *events);
void perf_events_set_sparse(PerfEvents *events, bool is_sparse);
void perf_events_close(PerfEvents *events);

// Returns early when a ring is half full, and with false when the descriptor `stop` can be read.
bool perf_events_wait(const PerfEvents *events, int stop, int most_ms);

// Puts one of our own among the kernel's.
void perf_events_add(PerfEvents *events, const PerfEvent *event);

// Makes room in the rings, and keeps their reports for the next drain. Any thread may call it.
void perf_events_set_aside(PerfEvents *events);

// Hands over what happened up to `until`.
void perf_events_drain(PerfEvents *events, int64_t until,
                       void (*take)(void *context, const PerfEvent *seen), void *context);
