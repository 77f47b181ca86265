// Takes apart an MKL_VERBOSE record, and restates it in oneDNN's terms.
#pragma once

#include "parse/dialect.h"

// The key is the record without its addresses and time.
void mkl_read(Slice text, const ReadContext *context, Reading *reading);

// `scratch` must not be the text that holds `key`.
void mkl_describe(Slice key, Text *scratch, Descriptor *op);

Opening mkl_judge(Slice text);
