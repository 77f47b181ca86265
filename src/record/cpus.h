// How much of the machine a program may use.
#pragma once

#include "base/array.h"

typedef ARRAY(int) CpuList;

// The caller frees it.
CpuList cpus_online(void);

// How many this process may run on, or 0 if that is unknown.
double cpus_allowed(void);

// The least CPU quota of this process's cgroup and those above it, in CPUs; or NAN. `root` is put
// before the system's paths.
double cpus_quota(const char *root);

// The first line of a small file, or "". It is valid until the next call.
__attribute__((format(printf, 1, 2))) const char *system_setting(const char *path_format, ...);
