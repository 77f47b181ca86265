// One op as a benchdnn case.
#pragma once

#include "base/text.h"
#include "parse/op.h"

// Appends the line and returns NULL, or returns why there can be none.
const char *benchdnn_case(const Op *op, Text *line);
