// The saved report: what `ops --format json` holds so that it can be one side of a comparison.
#pragma once

#include "analysis/diff/profile.h"
#include "input/document.h"
#include "report/json.h"

// Add the profile's samples to the report's "steady", and to the row of an op.
void saved_add_steady(cJSON *steady, const Profile *profile);
void saved_add_row(cJSON *row, const Profile *profile, const Op *op);

// Free the profile even on failure.
bool profile_from_document(Profile *profile, const Document *document, Error *error);
