// Reads a saved `ops --format json` report as one side of a comparison.
#pragma once

#include "analysis/diff/profile.h"
#include "input/document.h"

enum { REPORT_FORMAT_VERSION = 1 };

// The fields of a report's "environment", as HeaderField orders them.
extern const char *const ENVIRONMENT_KEYS[HEADER_COUNT];

// Free the profile even on failure.
bool profile_from_document(Profile *profile, const Document *document, Error *error);
