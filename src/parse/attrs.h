// Rewrites the attributes of oneDNN 1.1 to 2.2 in the syntax that later versions use, so that
// nothing past the parser meets two.
#pragma once

#include "base/text.h"

void attrs_modernize(Slice field, Text *modern);
