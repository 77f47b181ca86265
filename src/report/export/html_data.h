// The data behind the HTML report. Its size is bounded, whatever the log's length.
#pragma once

#include "report/export/html.h"

cJSON *html_data(const HtmlReport *report);
