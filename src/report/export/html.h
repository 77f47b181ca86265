// One offline HTML page: the files of report/web/, with a report's data as JSON inside.
#pragma once

#include "analysis/compare/contest.h"
#include "analysis/doctor/doctor.h"
#include "analysis/ops/groups.h"
#include "report/json.h"

typedef struct {
    const Workload *workload;
    const Usage *usage;
    const Groups *groups; // a row per op
    const Diagnosis *diagnosis;
    const Machine *machine; // for the roofline
} HtmlReport;

void html_write_report(FILE *out, const HtmlReport *report);
void html_write_diff(FILE *out, const Diff *diff);
void html_write_contest(FILE *out, const Contest *contest);
