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

// The machine that the log ran on, with its threads: the chosen one if it can be, else the one that
// calibrate saved, else a guess. Returns whether it is the chosen one.
bool machines_of_log(Machine *own, const Options *options, const Trace *trace);
