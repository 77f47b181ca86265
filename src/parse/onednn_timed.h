// The bodies of oneDNN's timed records: executions, creations and compilations.
// Fields are counted from the left, because anything can follow the time in a pasted line.
#pragma once

#include "parse/readers.h"

// `text` starts after the operation, and reading->timed.type is set. Else as a Dialect reads.
const char *read_primitive_record(Slice text, const ReadContext *context, Reading *reading);
const char *read_graph_record(Slice text, const ReadContext *context, Reading *reading);

// Takes the fields from ENGINE to AUX, as versions since 1.1 write them.
bool take_body(Slice *text, Descriptor *op);

bool is_engine(Slice field);
