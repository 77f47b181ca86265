// Samples the programs that we start, and writes what it sees as records. It has its own thread,
// since reading a large library's symbols must not delay the stamps of the log's lines.
#pragma once

#include "parse/run_record.h"

typedef struct Sampler Sampler;

// Call it before starting the program. NULL, with errno set, when the kernel refuses.
Sampler *sampler_new(bool *sees_kernel);

// Moves the records that are ready to `log`. Returns the CPU time that was sampled since last time.
double sampler_take(Sampler *sampler, Text *log);

// Appends the last records and frees the sampler. Returns how many threads wanted a CPU at once.
size_t sampler_finish(Sampler *sampler, Text *log);
