// The data behind the HTML report: what the commands give as JSON, and the drawings.
// Its size is bounded, whatever the log's length.
#pragma once

#include "analysis/doctor/doctor.h"
#include "analysis/ops/groups.h"
#include "analysis/predict/prediction.h"
#include "report/json.h"

typedef struct {
    const Workload *workload;
    const Wall *wall;
    Groups *groups; // a row per op
    const Diagnosis *diagnosis;
    const Machine *machine;
    const Prediction *prediction;
} HtmlReport;

cJSON *html_data(const HtmlReport *report);
