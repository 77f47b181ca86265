// The data behind the HTML report: what the commands give as JSON, and the drawings.
// Its size is bounded, whatever the log's length.
#pragma once

#include "analysis/op_rows.h"
#include "analysis/predict/prediction.h"
#include "doctor/doctor.h"
#include "report/json.h"

typedef struct {
    const Profile *profile;
    const Wall *wall;
    OpRows *groups; // a row per op
    const Diagnosis *diagnosis;
    const Machine *machine;
    const Prediction *prediction;
} HtmlReport;

cJSON *html_data(const HtmlReport *report);

// Its typical pass, call by call.
void draw_timeline(cJSON *object, const Profile *profile, const Pattern *pattern,
                   const Hidden *hidden);

// Each layer's time in its first passes.
void draw_heat_map(cJSON *object, const Structure *structure, const Pattern *pattern);
