// The saved report: what `ops --format json` holds so that it can be one side of a comparison.
#pragma once

#include "analysis/diff/snapshot.h"
#include "input/document.h"
#include "report/json.h"

// Add the profile's samples to the report's "steady", and to the row of an op.
void saved_add_steady(cJSON *steady, const Snapshot *snapshot);
void saved_add_row(cJSON *row, const Snapshot *snapshot, const Op *op);

// Free the profile even on failure.
bool snapshot_from_document(Snapshot *snapshot, const Document *document, Error *error);
