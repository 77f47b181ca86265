// Samples a program's threads, and writes what it sees as records. It has its own thread, since
// reading a large library's symbols must not let the channel fill up.
#pragma once

#include "base/error.h"
#include "parse/run_record.h"
#include "record/preload/channel.h"

// How often the channel and the OS's reports are read. Each round starts with cold caches, and
// takes a CPU from a program that uses them all.
enum { ROUND_MS = 100 };

typedef struct Sampler Sampler;

// Call it before the process runs its command. It samples from the time `from` on. NULL when the
// kernel refuses.
Sampler *sampler_new(pid_t process, int64_t from, bool *sees_kernel, Error *refusal);

// Takes what the program says of a wait, or of a data loader.
void sampler_note(Sampler *sampler, const Entry *entry, Slice bytes);

// Moves the records that are ready to `log`. Returns the CPU time that was sampled since last time.
double sampler_take(Sampler *sampler, Text *log);

// Appends the last records, up to `time`, and frees the sampler. Returns how many threads wanted a
// CPU at once.
size_t sampler_finish(Sampler *sampler, int64_t time, Text *log);
