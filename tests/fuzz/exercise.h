// What the fuzz targets share: running every analysis and report on what was read.
#pragma once

#include <stdint.h>

#include "analysis/diff/snapshot.h"
#include "model/machine.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

// Feeds the log in two slices, cut at `cut`.
Trace *read_log(Slice log, size_t cut);

// A small log with each sort of op, for the targets whose input is not a log.
Trace *read_sample_log(void);

void exercise_reports(const Trace *trace, const Machine *machine, size_t layers_hint);
void exercise_diff(const Snapshot *before, const Snapshot *after);

// The same for a folder of two such runs on either side.
void exercise_pool(const Snapshot *snapshot);
