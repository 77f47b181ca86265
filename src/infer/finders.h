// The ways to find a stream's segments, in order of trust.
#pragma once

#include "infer/segments.h"
#include "infer/step_reader.h"

// Each outermost span is a pass, and the outermost numbered spans within it are its layers.
// Without spans, each pass marker begins a pass, whatever follows it.
void find_reported_passes(StepReader *reader, const Stream *stream, const Spans *spans,
                          Segments *segments);

// Learns plans from repetition and follows them. Returns why the result is not to be believed.
// `layers_hint` is the number of layers per pass, or 0.
Withdrawal infer_passes(StepReader *reader, const Stream *stream, size_t layers_hint,
                        Segments *segments);
