// The exports that other programs read. `only_pass` is a pass's number, or -1 for everything.
#pragma once

#include <stdio.h>

#include "profile/profile.h"

// A batch file for benchdnn, oneDNN's benchmark driver: a line per distinct op, costliest first.
// The lines agree with oneDNN's verbose_converter wherever that reads the log.
void export_benchdnn(FILE *out, const Trace *trace);

// A timeline in Chrome's trace format, for ui.perfetto.dev: a process per stream, with passes,
// layers and calls as nested slices, and calls that overlap on tracks of their own.
void export_perfetto(FILE *out, const Profile *profile, int64_t only_pass);

// One JSON object per top-level call, with its pass and layer.
void export_jsonl(FILE *out, const Profile *profile, int64_t only_pass);
