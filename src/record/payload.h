// What goes into a program: our library, and the hook that reports PyTorch's modules.
#pragma once

#include "base/error.h"
#include "base/text.h"

#define PRELOAD_FILE "libdnnlens-preload.so"

// A zeroed Payload is empty.
typedef struct {
    Text library; // its path; empty if it was not found
    Text folder;  // a temporary one, where one is needed
} Payload;

// With `modules`, the folder holds the hook.
bool payload_prepare(Payload *payload, bool modules, Error *error);
void payload_remove(Payload *payload);
