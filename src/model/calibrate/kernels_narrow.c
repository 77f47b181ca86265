#include "model/calibrate/kernels.h"

#ifdef __x86_64__
#include <cpuid.h>

// The instructions are written out, so that no compiler can fold them or needs to know them.
#define TWELVE(instruction) ".irp n,2,3,4,5,6,7,8,9,10,11,12,13\n" instruction "\n.endr\n"
#define RUN(instruction)                                                                           \
    __asm__ volatile("vzeroall\n1:\n" TWELVE(instruction) "dec %0\njnz 1b\nvzeroupper"             \
                     : "+r"(rounds)                                                                \
                     :                                                                             \
                     : "cc", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7",       \
                       "xmm8", "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15")

enum { CHAINS = 12, AVX_VNNI_BIT = 4 };

static double run_bf16_512(size_t rounds) {
    RUN("vdpbf16ps %%zmm0, %%zmm1, %%zmm\\n");
    return 2.0 * CHAINS * 512 / 16;
}

static double run_int8_512(size_t rounds) {
    RUN("vpdpbusd %%zmm0, %%zmm1, %%zmm\\n");
    return 2.0 * CHAINS * 512 / 8;
}

static double run_int8_256(size_t rounds) {
    RUN("%{vex%} vpdpbusd %%ymm0, %%ymm1, %%ymm\\n");
    return 2.0 * CHAINS * 256 / 8;
}

PeakKernel *narrow_kernel(Precision precision, unsigned vector_bits) {
    if (precision == PRECISION_BF16)
        return vector_bits == 512 && __builtin_cpu_supports("avx512bf16") ? run_bf16_512 : NULL;
    unsigned leaf[4] = {0};
    __get_cpuid_count(7, 1, &leaf[0], &leaf[1], &leaf[2], &leaf[3]);
    return vector_bits == 512 && __builtin_cpu_supports("avx512vnni") ? run_int8_512
           : vector_bits == 256 && leaf[0] >> AVX_VNNI_BIT & 1 && !__builtin_cpu_supports("avx512f")
               ? run_int8_256
               : NULL;
}
#else
PeakKernel *narrow_kernel(Precision precision, unsigned vector_bits) {
    (void)precision, (void)vector_bits;
    return NULL;
}
#endif
