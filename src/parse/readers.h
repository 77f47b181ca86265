// The readers in the table of dialects.
#pragma once

#include "parse/dialect.h"

// Takes apart a record of oneDNN, of any version. The version is decided record by record.
const char *onednn_read(Slice text, const ReadContext *context, Reading *reading);

// Takes apart a profiling record of ZenDNN: of its oneDNN fork, 3.3 to 5.1, and of zendnnl.
const char *zendnn_read(Slice text, const ReadContext *context, Reading *reading);
const char *op_record_read(Slice text, Reading *reading); // after "op,"
void op_record_describe(Slice key, Text *scratch, Descriptor *op);

Opening zendnn_judge(Slice text);

// The time since the library's start that a line gives, or -1.
int64_t zendnn_clock(Slice text);

// Restates an MKL call in oneDNN's terms.
// `key` is mkl_read()'s, and must not be in `scratch`.
void mkl_describe(Slice key, Text *scratch, Descriptor *op);
