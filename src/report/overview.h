// What most reports begin with: the environment, and how much of the time the log covers.
#pragma once

#include "report/json.h"
#include "trace/trace.h"

// "oneDNN 3.5.3, Intel AVX2, OpenMP, 4 threads"
void describe_environment(const Trace *trace, Text *text);

// "10 calls, 0.849 ms logged in 38.4 ms elapsed (2.2%)."
void describe_coverage(const Trace *trace, Text *text);

// Adds "input", "environment" and "totals".
cJSON *overview_json(const Trace *trace);
