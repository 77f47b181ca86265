// Loads the runs of one side of a comparison: a log, a saved report, or a folder of them.
#pragma once

#include "analysis/diff/pool.h"
#include "cli/session.h"

// Adds to `runs`, and says what went wrong. Returns EXIT_NOTHING if a run has no calls.
int runs_load(Snapshots *runs, const Options *options, const char *path);

// The profile of a log that has been read. The session can then only be ended.
Snapshot runs_take_snapshot(Session *session);
