// Puts the hook that reports PyTorch's modules where the program's Python will find it.
#pragma once

#include "base/error.h"
#include "base/text.h"

// Writes it into a new temporary folder, which then leads PYTHONPATH.
bool hook_install(Text *folder, Error *error);

// Removes the folder, if there is one, and frees its name.
void hook_remove(Text *folder);
