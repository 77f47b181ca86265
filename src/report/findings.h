// The doctor's report, and the findings in other reports.
#pragma once

#include "doctor/doctor.h"
#include "report/json.h"

void doctor_print(Page *page, const Trace *trace, const Diagnosis *diagnosis);

void finding_print(Page *page, const Finding *finding);

// The top finding in full, and a line for each of the next few.
void findings_print_brief(Page *page, const Diagnosis *diagnosis);

// Adds "model", "framework", "amx" and "findings".
void findings_json(cJSON *document, const Diagnosis *diagnosis);

// One rule, or all when it is NULL.
void rules_print(Page *page, const Rule *rule);

// "no problem was found. This log shows 85% of the time after warm-up"
void describe_all_clear(const Diagnosis *diagnosis, Text *text);
