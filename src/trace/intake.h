// Takes a thread's calls and spans in order: nests them, places them in time, and counts them.
#pragma once

#include "trace/trace.h"

// Beyond this many nanoseconds, about 36 years, sums of times could overflow.
#define MAX_TOTAL_NS (INT64_C(1) << 60)

void intake_call(Trace *trace, Thread *thread, const TimedRecord *record);

// A span that is not `shown` only keeps the nesting right.
void intake_span(Trace *trace, Thread *thread, uint64_t line, const RunRecord *record, bool shown);

// What follows is left out, up to the next call.
void intake_pause(Trace *trace, Thread *thread, uint64_t line);

// The same where the lines were never recorded, and so neither were the ends of the open spans.
void intake_gap(Trace *trace, Thread *thread, uint64_t line);

// Counts what is still waiting. `line` is the last.
void intake_finish(Trace *trace, Thread *thread, uint64_t line);
