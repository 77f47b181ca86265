// Steps from a function's frame to its caller's, by the call frame information of one ELF file.
#pragma once

#include "record/events.h"

typedef struct Unwinder Unwinder;

// A file that cannot be read gives one that takes no step.
Unwinder *unwinder_new(const char *path);
void unwinder_free(Unwinder *unwinder);

// The address that the file's symbols would give to this offset in it.
uint64_t unwinder_address(const Unwinder *unwinder, uint64_t offset);

// Gives the sample the address, the registers and the stack that the caller had. Returns false
// where its copy of the stack ends, or the file does not tell.
bool unwinder_step(const Unwinder *unwinder, uint64_t offset, PerfEvent *sample);
