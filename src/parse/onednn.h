// Takes apart a record of oneDNN, of any version. The dialect is decided record by record.
#pragma once

#include "parse/marker.h"
#include "parse/reading.h"

typedef struct {
    Marker marker;
    bool gpu_untimed; // the header names a version whose GPU calls have no time
    Text *scratch;    // holds fields that the log does not spell out
} Dialect;

// `text` starts after the marker's comma.
void onednn_read(Slice text, const Dialect *dialect, Reading *reading);
