// Several runs as one side of a comparison. Speed shifts from one process to the next by more than
// it does within one, so each run gives one sample.
#pragma once

#include "analysis/diff/profile.h"

typedef ARRAY(Profile) Profiles;

// Its totals are sums over the runs, which must outlive it. There must be at least one.
Profile profile_pool(const Profiles *runs, const char *name);

void profiles_free(Profiles *runs);
