// Tells from an x86 thread's registers whose time a sample is: the program's or the kernel's.
#pragma once

#include <stdint.h>

#include "parse/function.h"

// As they are in the program, also while the kernel works for it.
typedef struct {
    uint64_t cx;
    uint64_t ip;
    uint64_t flags;
} Registers;

// The CPU sets it when it has left an instruction unfinished, and clears it at the next one's end.
enum { RESUME_FLAG = 1 << 16 };

FunctionMode place_of_sample(uint32_t process, Registers registers, bool in_kernel);
