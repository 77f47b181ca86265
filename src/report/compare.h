// The report of a contest between commands.
#pragma once

#include "analysis/compare/contest.h"
#include "report/json.h"

void compare_print(Page *page, const Contest *contest);
cJSON *compare_json(const Contest *contest);

// Its parts. `stage` may be NULL.
Table contest_table(const Contest *contest);
void contest_print_table(Page *page, const Contest *contest);
void contest_add_json(cJSON *commands, const Contest *contest, const char *stage);
void contest_print_causes(Page *page, const Contest *contest, const Contender *contender);
void contest_describe_method(const Contest *contest, Text *text);

// "1.16 times as fast (1.14 to 1.18)"; the inverse if it is slower.
Label speedup_label(const Standing *standing);
