// The report of measured time against bound and prediction.
#pragma once

#include "analysis/predict/forecast.h"
#include "doctor/doctor.h"
#include "report/json.h"

typedef struct {
    const Profile *profile;
    const Machine *machine;
    const Prediction *prediction;
    const Diagnosis *diagnosis;
    bool is_fit;              // the machine was fitted to this very log
    const Baseline *baseline; // NULL for a log without calls
    const Forecast *what_if;  // or NULL
    const Forecast *suggestions;
    size_t suggestion_count;
    HiddenPrediction hidden; // of the diagnosis's inferred matmuls
    size_t top;              // 0: all for data, and a screenful for people
} PredictReport;

void predict_print(Page *page, const PredictReport *report);

Table predicted_ops_table(const Prediction *prediction, size_t most);

// The report of what a pass would take after a change.
void forecast_print(Page *page, const Baseline *baseline, const Forecast *forecast);
void forecast_json(cJSON *document, const Baseline *baseline, const Forecast *forecast);

void suggestions_print(Page *page, const Baseline *baseline, const Forecast *forecasts,
                       size_t count);
void suggestions_json(cJSON *document, const Forecast *forecasts, size_t count);

#define OTHER_CONVOLUTIONS                                                                         \
    "In another type, a framework can run convolutions with other kernels and layouts, and fuse "  \
    "the ops around them. This log cannot tell that, so the real gain can be several times "       \
    "larger."
