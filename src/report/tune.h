// The report of tune: what was tried, and the line to paste.
#pragma once

#include "analysis/compare/contest.h"
#include "report/page.h"

typedef struct {
    Contest screening;
    Contest confirmation; // empty if nothing seemed to gain
    size_t withheld;      // settings that suit, but can change results
} Tuning;

void tune_print(Page *page, const Tuning *tuning);
