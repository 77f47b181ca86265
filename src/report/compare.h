// The report of a comparison between commands.
#pragma once

#include "analysis/compare/comparison.h"
#include "report/json.h"

void compare_print(Page *page, const Comparison *comparison);
cJSON *compare_json(const Comparison *comparison);

// Its parts. `stage` may be NULL.
Table comparison_table(const Comparison *comparison);
void comparison_print_table(Page *page, const Comparison *comparison);
void comparison_add_json(cJSON *commands, const Comparison *comparison, const char *stage);
void comparison_print_causes(Page *page, const Comparison *comparison, const Candidate *candidate);
void comparison_describe_method(const Comparison *comparison, Text *text);

// "1.16 times as fast (1.14 to 1.18)"; the inverse if it is slower.
Label speedup_label(const Score *score);

// The report of tune: what was tried, and the line to paste.
typedef struct {
    Comparison screening;
    Comparison confirmation; // empty if nothing seemed to gain
    size_t withheld;         // settings that suit, but can change results
} Tuning;

void tune_print(Page *page, const Tuning *tuning);

#define TRY_INTERLEAVING                                                                           \
    "--interleave takes out most of the noise, if two copies of the program can be alive at once."
