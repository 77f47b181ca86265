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

// Appends what differs in the kernel, types and layout: "brg_matmul:avx2 -> ref:any".
void diff_describe_shape(const DiffShape *shape, Text *text);

// Appends the headers that differ, such as "threads 2 -> 4".
void diff_describe_environment(const Diff *diff, Text *text);

const char *diff_wall_name(const Diff *diff);

// What fails the gate, or NULL.
const char *diff_regression_name(const Diff *diff);
