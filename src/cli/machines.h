// Finds the machine that a command should use, and keeps the calibrated one.
#pragma once

#include "cli/options.h"

// Where `calibrate` saves without -o. False when there is no home folder.
bool machines_default_path(Text *path);

// --machine, else the saved calibration, else a guess from the log. `trace` may be NULL.
// Says what went wrong before it returns false.
bool machines_choose(Machine *machine, const Options *options, const Trace *trace);

// `machine`, if it can be held against the log's times; else NULL.
const Machine *machines_for_findings(const Machine *machine, const Options *options,
                                     const Trace *trace);
