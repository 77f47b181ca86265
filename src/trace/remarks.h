// Keeps what the file being read says besides its calls, and what is wrong with it.
#pragma once

#include "trace/trace.h"

void remarks_add_message(Trace *trace, const MessageRecord *record);
void remarks_add_damage(Trace *trace, uint64_t line, const char *reason);
void remarks_add_span_fault(Trace *trace, SpanFaultType type, uint64_t line, const char *name);
