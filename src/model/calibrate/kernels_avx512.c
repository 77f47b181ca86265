#include "model/calibrate/kernels.h"

#ifdef __x86_64__
#include <immintrin.h>

#define TARGET __attribute__((target("avx512f")))
#define KERNELS KERNELS_AVX512
#define KERNELS_NAME "avx512"
enum { CHAINS = 16 };
typedef float Vector __attribute__((vector_size(64), may_alias));

TARGET static inline Vector multiply_add(Vector a, Vector b, Vector c) {
    return _mm512_fmadd_ps(a, b, c);
}

#include "model/calibrate/kernels_body.h"
#endif
