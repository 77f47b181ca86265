#include "parse/isa.h"

#include "base/alloc.h"
#include "parse/op.h"
#include "parse/sizes.h"

static const struct {
    const char *name;
    unsigned vector_bits;
} LEVELS[] = {
    [ISA_UNKNOWN] = {"unknown", 0}, [ISA_GENERIC] = {"generic", 128},
    [ISA_SSE] = {"SSE4", 128},      [ISA_AVX] = {"AVX", 256},
    [ISA_AVX2] = {"AVX2", 256},     [ISA_AVX512] = {"AVX-512", 512},
    [ISA_NEON] = {"NEON", 128},     [ISA_SVE] = {"SVE", 128},
};

const char *isa_level_name(IsaLevel level) {
    return LEVELS[level].name;
}

// The first word that is found decides. The last row stands for all other text.
typedef struct {
    const char *word;
    IsaLevel level;
} Spelling;

static const Spelling IN_HEADERS[] = {
    {"SVE", ISA_SVE},
    {"AArch64", ISA_NEON},
    {"AVX-512", ISA_AVX512},
    {"AVX10", ISA_AVX512},
    {"AVX 10", ISA_AVX512},
    {"AVX2", ISA_AVX2},
    {"AVX", ISA_AVX},
    {"SSE", ISA_SSE},
    {"Intel 64", ISA_GENERIC},
    {"Generic", ISA_GENERIC},
    {"No instruction set", ISA_GENERIC},
    {NULL, ISA_UNKNOWN},
};

static const Spelling IN_KERNELS[] = {
    {"avx512", ISA_AVX512}, {"avx10", ISA_AVX512}, {"avx2", ISA_AVX2},
    {"avx", ISA_AVX},       {"sse41", ISA_SSE},    {"sse42", ISA_SSE},
    {"sve", ISA_SVE},       {"asimd", ISA_NEON},   {NULL, ISA_UNKNOWN},
};

Isa isa_from_header(const char *text) {
    text = text ? text : "";
    const Spelling *found = IN_HEADERS;
    while (found->word && !strstr(text, found->word))
        found++;
    bool avx10 = strstr(text, "AVX10") || strstr(text, "AVX 10");
    Isa isa = {
        .level = found->level,
        .vector_bits = LEVELS[found->level].vector_bits,
        .vnni = avx10 || strstr(text, "DL Boost"),
        .bf16 = avx10 || strstr(text, "bfloat16"),
        .f16 = avx10 || strstr(text, " float16"),
        .amx = strstr(text, "AMX") || strstr(text, " ACE "),
        .tile_f16 = strstr(text, "AMX") && strstr(strstr(text, "AMX"), " float16"),
        .tile_fp8 = strstr(text, "float8") || strstr(text, " ACE "),
    };
    const char *width = strstr(text, "SVE (");
    double bits = width ? leading_number(slice_of(width + strlen("SVE (")), 0) : 0;
    if (bits >= 128 && bits <= 2048)
        isa.vector_bits = (unsigned)bits;
    return isa;
}

// Arm's headers do not say which types the CPU has, so its usual ones are assumed.
Support isa_support(Isa isa, TypeFamily type) {
    bool arm = isa.level == ISA_NEON || isa.level == ISA_SVE;
    const struct {
        TypeFamily type;
        Support support;
        bool holds;
    } rows[] = {
        {TYPE_BF16, SUPPORT_TILE, isa.amx},
        {TYPE_BF16, SUPPORT_VECTOR, arm || (isa.bf16 && isa.level == ISA_AVX512)},
        {TYPE_BF16, SUPPORT_CONVERTS, isa.bf16},
        {TYPE_F16, SUPPORT_TILE, isa.tile_f16},
        {TYPE_F16, SUPPORT_VECTOR, arm},
        {TYPE_F16, SUPPORT_CONVERTS, isa.f16},
        {TYPE_INT8, SUPPORT_TILE, isa.amx},
        {TYPE_INT8, SUPPORT_VECTOR, arm || isa.vnni},
        {TYPE_FP8, SUPPORT_TILE, isa.tile_fp8},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        if (rows[i].type == type && rows[i].holds)
            return rows[i].support;
    }
    return type == TYPE_BF16 || type == TYPE_F16 || type == TYPE_FP8 || type == TYPE_INT8
               ? SUPPORT_EMULATED
               : SUPPORT_VECTOR;
}

Isa isa_from_impl(const char *impl) {
    const Spelling *found = IN_KERNELS;
    while (found->word && !impl_has(impl, found->word))
        found++;
    Isa isa = {.level = found->level,
               .vector_bits = LEVELS[found->level].vector_bits,
               .amx = impl_has(impl, "amx") || impl_has(impl, "ace")};
    isa.f16 = impl_has(impl, "avx10") || impl_has(impl, "fp16");
    isa.bf16 = isa.amx || isa.f16 || strstr(impl, "avx512_core_bf16");
    isa.vnni = isa.bf16 || impl_has(impl, "vnni");
    return isa;
}
