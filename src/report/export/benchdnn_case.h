// One op as a benchdnn case.
#pragma once

#include "base/text.h"
#include "parse/op.h"

// Appends the line and returns NULL, or returns why there can be none.
const char *benchdnn_case(const Op *op, Text *line);

// An op's attributes as benchdnn options. Values that a log lacks are made up as oneDNN's own
// converter does: scale 0.5, zero point 1, dropout 0.5.
void benchdnn_attrs(const Op *op, Text *line);
