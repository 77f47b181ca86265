// The functions that a JIT compiler lists in /tmp/perf-PID.map.
#pragma once

#include <stdint.h>

#include "base/interner.h"

typedef struct {
    uint64_t start;
    uint32_t size;
    uint32_t name; // its id in the caller's interner
} JitFunction;

// A zeroed PerfMap is empty.
typedef struct {
    ARRAY(JitFunction) functions; // in order
    int64_t read_bytes;
    int64_t read_at;
} PerfMap;

// Reads what has been added since last time, unless that was after `time`.
void perf_map_update(PerfMap *map, uint32_t process, int64_t time, Interner *names);

const JitFunction *perf_map_find(const PerfMap *map, uint64_t address);
