// A BLAS, loaded at run time.
#pragma once

#include "base/error.h"
#include "parse/op.h"

typedef struct {
    Source source;
    void *sgemm;
    void (*set_threads)(int); // or NULL
} Blas;

// `path` is the BLAS, or any library that loads it.
bool blas_open(Blas *blas, const char *path, Error *error);

// As PyTorch's Linear calls it: (m x k) by the transpose of (n x k), all in row-major order.
void blas_multiply(const Blas *blas, int64_t m, int64_t k, int64_t n, const void *source,
                   const void *weights, void *result);
