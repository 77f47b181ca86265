
#define TARGET
#define KERNELS KERNELS_PORTABLE
#define KERNELS_NAME "portable"
enum { CHAINS = 12 };
typedef float Vector __attribute__((vector_size(16), may_alias));

static inline Vector multiply_add(Vector a, Vector b, Vector c) {
    return a * b + c;
}

#include "model/calibrate/kernels_body.h"
