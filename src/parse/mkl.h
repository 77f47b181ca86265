// Takes apart an MKL_VERBOSE record, and restates it in oneDNN's terms.
#pragma once

#include "parse/reading.h"

// `text` starts after the marker's blank. The key, which is the record without its addresses
// and time, is built in `scratch`; the descriptor is left to mkl_describe().
void mkl_read(Slice text, Text *scratch, Reading *reading);

// `scratch` must not be the text that holds `key`.
void mkl_describe(Slice key, Text *scratch, Descriptor *op);
