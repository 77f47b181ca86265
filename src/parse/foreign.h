// Formats that can be taken for a log, and are not read.
#pragma once

#include <stdint.h>

#include "base/slice.h"

typedef enum {
    FOREIGN_OPENVINO,
    FOREIGN_BENCHDNN,
    FOREIGN_UTF16,
    FOREIGN_SHEET,
    FOREIGN_ZIP,
    FOREIGN_7Z,
    FOREIGN_RAR,
    FOREIGN_LZ4,
    FOREIGN_PICTURE,
    FOREIGN_COUNT
} Foreign;

// Takes text that is no record. FOREIGN_COUNT when it is none of these.
Foreign foreign_of(Slice text, uint64_t line);

// What it is, and what to do instead.
const char *foreign_advice(Foreign kind);
