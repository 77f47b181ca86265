// Reduces the samples of several threads to one per period: what their work is waiting for. That is
// the function of the leading thread or, while that one spins or sleeps, of another that works.
#pragma once

#include "trace/recording.h"

// Of the threads of `lead`'s process, or with `whole` of all. Where `lead` has no samples, the
// thread that worked most leads. The recording owns the result, which is NULL without samples.
const SampleList *critical_path_samples(Recording *recording, ThreadId lead, bool whole,
                                        Error *error);
