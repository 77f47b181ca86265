// Reads the report that `ops --format json` saves as a side of a diff. This is a stored format;
// docs/json.md has it.
#pragma once

#include "analysis/diff/snapshot.h"
#include "input/document.h"

enum { SAVED_REPORT_VERSION = 1 };

// Free the snapshot even on failure.
bool snapshot_from_document(Snapshot *snapshot, const Document *document, Error *error);
