// One screen to paste into a bug report.
#pragma once

#include "analysis/doctor/doctor.h"
#include "report/ops.h"

void summary_print(Page *page, const OpsReport *ops, const Workload *workload,
                   const Diagnosis *diagnosis);
