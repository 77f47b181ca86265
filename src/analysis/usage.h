// How each op is used over the run: in steady passes or at set-up, and next to which others.
#pragma once

#include "profile/profile.h"
#include "profile/visits.h"

#define NO_OP UINT32_MAX

typedef struct {
    Sketch steady;
    int64_t first_steady_ns;
    Tally outside;      // at set-up, or between passes
    Spot steady_spot;   // of its first steady call
    const char *module; // of that call, as visit_module() gives it
    bool has_other_modules;

    // Unlogged time just before its steady calls, and the op before the longest such gap.
    int64_t gaps;
    int64_t longest_gap;
    Spot longest_gap_spot;
    uint32_t before_longest_gap;
    bool gap_is_spread; // calls without timestamps lie within it

    // Steady calls of an activation straight after a product that could have applied it.
    uint32_t producer;
    Tally fusable;
} OpUsage;

typedef struct {
    OpUsage *ops;
    size_t count;
    Tally steady;
    int64_t steady_gaps;
    int64_t steady_wall;
    // By stream: how many calls came before its first steady one.
    uint64_t *calls_before_steady;
} Usage;

Usage usage_new(const Profile *profile);
void usage_free(Usage *usage);

// Only helpers are set-up by nature. Any other op that ran outside the passes still ran.
static inline Tally usage_setup(const Usage *usage, const Op *op) {
    return op->is.helper ? usage->ops[op->id].outside : (Tally){0};
}
