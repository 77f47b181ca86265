// The report of tune: what was tried, and the line to paste.
#pragma once

#include "analysis/compare/comparison.h"
#include "report/page.h"

typedef struct {
    Comparison screening;
    Comparison confirmation; // empty if nothing seemed to gain
    size_t withheld;         // settings that suit, but can change results
} Tuning;

void tune_print(Page *page, const Tuning *tuning);
