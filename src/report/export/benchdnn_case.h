// One op as a benchdnn case.
#pragma once

#include "base/text.h"
#include "parse/spec.h"

// Appends the line and returns NULL, or returns why there can be none.
const char *benchdnn_case(const Op *op, Text *line);

// An op's attributes as benchdnn options. Values that a log lacks are made up as oneDNN's own
// converter does: scale 0.5, zero point 1, dropout 0.5.
void benchdnn_attrs(const Attributes *attributes, Text *line);

// Appends `lead` and "2x3", or nothing for a rank of 0.
void benchdnn_dims(Text *line, const char *lead, const Dims *dims);
