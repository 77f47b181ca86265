// Finds span times that the lines next to them rule out. Lines are written in the order of time.
#pragma once

#include "trace/trace.h"

// Takes a call that started and was logged at these times, or the program's exit.
void span_times_see_call(Trace *trace, Thread *thread, int64_t start, int64_t written);

// Takes the thread's newest event, which has a time.
void span_times_see_span(Trace *trace, Thread *thread);
