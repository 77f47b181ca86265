#include "model/calibrate/kernels.h"

#ifdef __aarch64__
#include <arm_neon.h>

#define TARGET
#define KERNELS KERNELS_NEON
#define KERNELS_NAME "neon"
enum { CHAINS = 24 };
typedef float Vector __attribute__((vector_size(16), may_alias));

TARGET static inline Vector multiply_add(Vector a, Vector b, Vector c) {
    return vfmaq_f32(c, a, b);
}

#include "model/calibrate/kernels_body.h"
#endif
