#include "model/calibrate/kernels.h"

#ifdef __x86_64__
#include <immintrin.h>

#define TARGET __attribute__((target("avx2,fma")))
#define KERNELS KERNELS_AVX2
#define KERNELS_NAME "avx2"
enum { CHAINS = 12 };
typedef float Vector __attribute__((vector_size(32), may_alias));

TARGET static inline Vector multiply_add(Vector a, Vector b, Vector c) {
    return _mm256_fmadd_ps(a, b, c);
}

#include "model/calibrate/kernels_body.h"
#endif
