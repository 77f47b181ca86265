// The report of measured time against bound and prediction.
#pragma once

#include "analysis/doctor/doctor.h"
#include "analysis/prediction.h"
#include "report/page.h"

typedef struct {
    const Workload *workload;
    const Machine *machine;
    const Prediction *prediction;
    const Diagnosis *diagnosis;
    bool is_fit; // the machine was fitted to this very log
    size_t top;  // 0: all for data, and a screenful for people
} PredictReport;

void predict_print(Page *page, const PredictReport *report);
