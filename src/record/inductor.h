// Names a kernel of torch.compile, whose own file calls it only "kernel".
#pragma once

#include "base/text.h"

// Whether the path is that of such a kernel's library.
bool inductor_made(const char *path);

// Appends "cpp_fused_add_mul_3", from the Python wrapper in the same cache that holds the kernel's
// source; or only "cpp_fused".
void inductor_name(const char *path, Text *name);
