// The report of what a pass would take after a change.
#pragma once

#include "analysis/predict/forecast.h"
#include "report/json.h"

void forecast_print(Page *page, const Baseline *baseline, const Forecast *forecast);
void forecast_json(cJSON *document, const Baseline *baseline, const Forecast *forecast);

void suggestions_print(Page *page, const Forecast *forecasts, size_t count);
void suggestions_json(cJSON *document, const Forecast *forecasts, size_t count);
