// Instruction sets, as a header and a kernel's name spell them.
#pragma once

#include <stdbool.h>

typedef enum {
    ISA_UNKNOWN,
    ISA_GENERIC,
    ISA_SSE,
    ISA_AVX,
    ISA_AVX2,
    ISA_AVX512, // x86, in rising order
    ISA_NEON,
    ISA_SVE,
} IsaLevel;

typedef struct {
    IsaLevel level;
    unsigned vector_bits;
    bool vnni;
    bool bf16;
    bool f16;
    bool amx;
} Isa;

// What the library may use. `text` may be NULL.
Isa isa_from_header(const char *text);

// What a kernel does use. ISA_UNKNOWN when its name does not say.
Isa isa_from_impl(const char *impl);

const char *isa_level_name(IsaLevel level);

static inline bool isa_is_x86(IsaLevel level) {
    return level >= ISA_SSE && level <= ISA_AVX512;
}
