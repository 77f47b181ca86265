// One screen to paste into a bug report.
#pragma once

#include "doctor/doctor.h"
#include "report/ops.h"

// `wall` is NULL without samples.
void summary_print(Page *page, const OpsReport *ops, const Wall *wall, const Diagnosis *diagnosis);
