// What the system says of this machine: usable processors, caches and instruction sets.
#pragma once

#include <sched.h>

#include "base/error.h"
#include "model/machine.h"

typedef struct {
    int cpus[CPU_SETSIZE]; // one per core first, then their hyperthreads
    size_t threads;
    double cores; // these three are of the whole machine
    double threads_per_core;
    double sockets;
    double cache_bytes[LEVEL_DRAM]; // of all the caches that those threads use
    Label name;
    Label isa; // in the words of oneDNN's header
    Isa features;
    bool is_amd;
} Host;

static inline double host_cache_bytes(const Host *host) {
    return host->cache_bytes[LEVEL_L1] + host->cache_bytes[LEVEL_L2] + host->cache_bytes[LEVEL_L3];
}

// `threads` 0 means one per core that the affinity mask allows, as OpenMP frameworks use.
bool host_describe(Host *host, size_t threads, Error *error);
