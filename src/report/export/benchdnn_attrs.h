// An op's attributes as benchdnn options. Values that a log lacks are made up as oneDNN's own
// converter does: scale 0.5, zero point 1, dropout 0.5.
#pragma once

#include "base/text.h"
#include "parse/op.h"

void benchdnn_attrs(const Op *op, Text *line);
