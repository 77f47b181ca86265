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
    bool amx; // or ACE: tile instructions for bf16 and int8
    bool tile_f16;
    bool tile_fp8;
} Isa;

typedef enum {
    TYPE_OTHER,
    TYPE_F64,
    TYPE_F32,
    TYPE_BF16,
    TYPE_F16,
    TYPE_FP8,
    TYPE_INT8,
    TYPE_COMPLEX,
} TypeFamily;

// How an ISA multiplies a narrow type, from worst to best.
typedef enum {
    SUPPORT_EMULATED,
    SUPPORT_CONVERTS, // it loads the type in one instruction, and multiplies at the rate of f32
    SUPPORT_VECTOR,
    SUPPORT_TILE,
} Support;

Support isa_support(Isa isa, TypeFamily type);

// What the library may use. `text` may be NULL.
Isa isa_from_header(const char *text);

// What a kernel does use. ISA_UNKNOWN when its name does not say.
Isa isa_from_impl(const char *impl);

const char *isa_level_name(IsaLevel level);

static inline bool isa_is_x86(IsaLevel level) {
    return level == ISA_SSE || level == ISA_AVX || level == ISA_AVX2 || level == ISA_AVX512;
}
