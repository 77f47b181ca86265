// Divides each op's calls among the modules that made them.
#pragma once

#include "profile/profile.h"
#include "profile/visits.h"

typedef struct {
    const Op *op;
    const char *module; // as module_key() gives it
    Sketch time;
    Tally steady;
    int64_t first_ns;
    Spot first_seen;
} OpShare;

typedef ARRAY(OpShare) OpShares;

OpShares shares_new(const Profile *profile, bool steady_only);
void shares_free(OpShares *shares);

// What a call is grouped by: its module's label, or its pass's, or "" outside all spans.
static inline const char *module_key(const Spans *spans, const Visit *visit) {
    return visit->span ? spans_module_of(spans, visit->span)->label : "";
}
