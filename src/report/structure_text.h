// A stream's structure in sentences.
#pragma once

#include "profile/structure.h"

// "13 passes (1 prefill, 12 decode) of 28 layers; the median layer takes 11.7 ms and the median
// pass 375 ms."
void describe_structure(const Structure *structure, Text *text);

// "28 x 11.7 ms + 45 ms outside the layers = 373 ms, against 375 ms measured", or nothing.
void describe_projection(const Structure *structure, const Pattern *pattern, Text *text);

// What the passes were told by, what is assumed, and what would settle the rest. A line each.
void describe_basis(const Structure *structure, Text *text);

// The layers and passes that are slower than their siblings. A line each.
void describe_stragglers(const Structure *structure, const Pattern *pattern, Text *text);

// "batch 2 x 48 tokens", or as much of it as is known.
Label pass_size_label(const Pass *pass);

// NULL when passes are unknown.
const char *basis_name(Basis basis);

// Why a structure was withdrawn, and what would settle it. NULL if it was not.
const char *withdrawal_reason(Withdrawal withdrawal);
