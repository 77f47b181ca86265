// A comparison in plain sentences.
#pragma once

#include "analysis/diff/diff.h"
#include "report/json.h"

// "within noise" or "too few samples" where the verdict alone would mislead.
const char *diff_verdict_words(const Diff *diff, const Change *change);

// These append to the text.
void diff_describe_outcome(const Diff *diff, Text *text);
void diff_describe_totals(const Diff *diff, Text *text);
void diff_describe_basis(const Diff *diff, Text *text);

// A sentence per cause; see causes_find().
void causes_print(Page *page, const Diff *diff, bool whole_changed);
void causes_json(cJSON *object, const Diff *diff, bool whole_changed);
