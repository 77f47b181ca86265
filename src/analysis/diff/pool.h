// Several runs as one side of a comparison. Speed shifts from one process to the next by more than
// it does within one, so each run gives one sample.
#pragma once

#include "analysis/diff/snapshot.h"

typedef ARRAY(Snapshot) Snapshots;

// Its totals are sums over the runs, which must outlive it. There must be at least one.
Snapshot snapshot_pool(const Snapshots *runs, const char *name);

void snapshots_free(Snapshots *runs);
