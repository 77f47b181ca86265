// Built-in machines, and the guess for a log that comes with none.
#pragma once

#include "model/machine.h"

#define PRESET_NAMES                                                                               \
    "skylake cascade-lake ice-lake sapphire-rapids zen3 zen4 zen5 graviton2 graviton3 graviton4 "  \
    "a100 tiled-npu"

// A CPU preset has `threads` of its cores, or a whole socket's when that is NAN.
bool preset_find(Machine *machine, const char *name, double threads);

// A rough machine from a header's ISA, which may be NULL, and thread count, which may be NAN.
Machine preset_guess(const char *isa, double threads);

// Sets the rates of a matmul and an exp from the f32 peak, to what most cores reach.
void preset_scale_rates(Roofline *cpu);

// Sets the bf16 and int8 peaks from the f32 one, by the table of operations per cycle.
void preset_scale_peaks(Roofline *roofline, Isa isa, bool is_amd);
