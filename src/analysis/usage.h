// The sums by op that the doctor and the predictions look up: how each is used over the run: in
// steady passes or at set-up, and next to which others.
#pragma once

#include "profile/profile.h"

typedef struct {
    Sketch steady;

    Tally outside;      // at set-up, or between passes
    Spot steady_spot;   // of its first steady call
    const char *module; // of that call, as span_label() gives it
    bool has_other_modules;

    GapsBefore gaps; // of its steady calls
    uint16_t gap_file;

    // Steady calls of an activation straight after a product that could have applied it.
    const Op *producer;
    Tally fusable;

    bool is_repacked; // a product whose weights a reorder has just written, so they are warm
} OpUsage;

typedef struct {
    OpUsage *ops;
    size_t count;
    Tally steady;
    int64_t steady_gaps;
    int64_t steady_wall;
    bool trains;
    bool convolves_sequences; // most of its convolutions' time is in images of one row
} Usage;

Usage usage_new(const Profile *profile);
void usage_free(Usage *usage);

// Only helpers are set-up by nature. Any other op that ran outside the passes still ran.
static inline Tally usage_setup(const Usage *usage, const Op *op) {
    return op->is.helper ? usage->ops[op->id].outside : (Tally){0};
}
