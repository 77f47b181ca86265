// Builds a trace from the bytes of one or more logs.
#pragma once

#include "parse/parser.h"
#include "trace/trace.h"

// The patterns are borrowed, and apply to text that is not part of a record.
typedef struct {
    bool keep_calls; // for the analyses that need their order
    Regex *split;
    Regex *pass_marker;
    Regex *layer_marker;
    Regex *from; // only the calls between lines that match these two are kept
    Regex *until;
} BuildOptions;

typedef struct Builder Builder;

Builder *builder_new(Trace *trace, const BuildOptions *options);
void builder_free(Builder *builder);

// These two return false once trace->failure is set.
bool builder_begin_file(Builder *builder, const char *name);
bool builder_feed(Builder *builder, Slice bytes);

FileTally builder_end_file(Builder *builder, InputEnd end);

// The top-level calls so far, by op, while a file is still being read. The caller frees them.
Tally *builder_snapshot(const Builder *builder);
