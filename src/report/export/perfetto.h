// A timeline in Chrome's trace format, for ui.perfetto.dev: a process per stream, with passes,
// layers and calls as nested slices, and calls that overlap on tracks of their own.
#pragma once

#include <stdio.h>

#include "profile/profile.h"

// `only_pass` is a pass's number, or -1 for everything.
void export_perfetto(FILE *out, const Profile *profile, int64_t only_pass);
