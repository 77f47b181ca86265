// How many threads of a stream work at the same time. A zeroed Overlap is ready.
#pragma once

#include "profile/walk.h"

typedef struct {
    double *work; // in each of equal parts of the recording
} Overlap;

// Takes the slices of steady work and of passes after warm-up.
void overlap_add(Overlap *overlap, const Segment *segment, const TimeSlice *slices, size_t count);

// Frees it. Returns how many threads worked, on average over their working time, so that a server's
// quiet hours do not hide its bursts. NAN if there was no such work.
double overlap_finish(Overlap *overlap);
