// What makes the JSON of `ops` a saved report, which diff can take in place of its log.
#pragma once

#include "analysis/diff/snapshot.h"
#include "report/json.h"

void saved_add_steady(cJSON *steady, const Snapshot *snapshot);
void saved_add_row(cJSON *row, const Snapshot *snapshot, const Op *op);
