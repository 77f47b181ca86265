// Writes steps that follow a plan as a segment. Inference and markers both end here.
#pragma once

#include "infer/align.h"
#include "infer/segments.h"

// Begins a segment with the steps of `fit`, which are the plan's from `first_step` on.
// With `after_setup`, what comes before the plan's first step is set-up.
void emit_pass(Segments *segments, SegmentType type, Fit fit, const Step *steps, size_t first_step,
               bool after_setup);

// Adds steps to the open segment, without a place.
void emit_unplaced(Segments *segments, StepView steps);

// Once all passes are written: tells prefill from decode.
void emit_purposes(Segments *segments, const Plans *plans);

// The same for one model's pattern of one token, and that of many. Either may be NO_PATTERN.
void emit_decoder(Segments *segments, int one, int many);
