// One offline HTML page: the files of report/web/, with a report's data as JSON inside.
#pragma once

#include "analysis/compare/comparison.h"
#include "report/export/html_data.h"

void html_write_report(FILE *out, const HtmlReport *report);
void html_write_diff(FILE *out, const Diff *diff);
void html_write_comparison(FILE *out, const Comparison *comparison);
