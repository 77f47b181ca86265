// A BLAS that prints its arguments, and with -DCALLER a program that calls it. With -DSEEKER, a
// program that looks for a BLAS.
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>

#ifndef INTEGER
#define INTEGER int
#endif

#ifdef SEEKER
__attribute__((weak)) void sgemm_(void);

// An argument is a library to load.
int main(int count, char **arguments) {
    printf("%d %d\n", sgemm_ != NULL, dlsym(dlopen(NULL, RTLD_LAZY), "cblas_sgemm") != NULL);
    if (count > 1)
        printf("%d\n", dlopen(arguments[1], RTLD_NOW) != NULL);
    return 0;
}
#else
void sgemm_(const char *a_order, const char *b_order, const INTEGER *m, const INTEGER *n,
            const INTEGER *k, const float *alpha, const float *a, const INTEGER *lda,
            const float *b, const INTEGER *ldb, const float *beta, const float *c,
            const INTEGER *ldc, size_t a_length, size_t b_length);
void cblas_sgemm(int order, int a_order, int b_order, INTEGER m, INTEGER n, INTEGER k, float alpha,
                 const float *a, INTEGER lda, const float *b, INTEGER ldb, float beta,
                 const float *c, INTEGER ldc);
void scipy_cblas_dgemv64_(int order, int a_order, int64_t m, int64_t n, double alpha, const void *a,
                          int64_t lda, const void *x, int64_t x_step, double beta, const void *y,
                          int64_t y_step);
void cblas_sbgemm_batch(int order, const int *a_order, const int *b_order, const INTEGER *m,
                        const INTEGER *n, const INTEGER *k, const void *alpha, const void *a,
                        const void *lda, const void *b, const void *ldb, const void *beta,
                        const void *c, const void *ldc, INTEGER groups, const INTEGER *sizes);
void cblas_sgemm_batch_strided(int order, int a_order, int b_order, INTEGER m, INTEGER n, INTEGER k,
                               float alpha, const void *a, INTEGER lda, INTEGER a_stride,
                               const void *b, INTEGER ldb, INTEGER b_stride, float beta,
                               const void *c, INTEGER ldc, INTEGER c_stride, INTEGER count);
int multiply(void);

#ifdef CALLER
int multiply(void) {
    const float x[] = {1.5F, 2.25F, 3, 4, 5};
    const INTEGER n[] = {3, 5, 7, 11, 13, 17};
    const INTEGER wide[] = {20, 20};
    sgemm_("T", "N", n, n + 1, n + 2, x, x + 2, n + 3, x + 3, n + 4, x + 1, x + 4, n + 5, 1, 1);
    cblas_sgemm(101, 111, 112, 2, 4, 6, 0.1F, x, 6, x + 1, 6, 1e-40F, x + 2, 4);
    cblas_sgemm(101, 111, 112, 0, 4, 6, 0.1F, x, 6, x + 1, 6, 1e-40F, x + 2, 4);
    cblas_sgemm(101, 111, 112, 2, 4, 6, 0.1F, x, 5, x + 1, 6, 1e-40F, x + 2, 4); // 5 is too small
    scipy_cblas_dgemv64_(101, 111, 8, 9, 0.1, x, (INT64_C(1) << 40) + 9, x, 1, -0.3, x, 2);
    cblas_sbgemm_batch(101, (int[]){111, 112}, (int[]){111, 111}, n, n + 2, n + 4, x, x,
                       (INTEGER[]){20, 5}, x, wide, x, x, wide, 2, n + 1);
    cblas_sgemm_batch_strided(102, 112, 111, 2, 3, 4, 0.7F, x, 4, 0, x, 4, 12, 0.9F, x, 2, 6, 10);
    return 0;
}

int main(void) {
    return multiply();
}
#else
const char *openblas_get_config(void);
const char *openblas_get_config(void) {
    return sizeof(INTEGER) == 8 ? "OpenBLAS USE64BITINT" : "OpenBLAS";
}

void sgemm_(const char *a_order, const char *b_order, const INTEGER *m, const INTEGER *n,
            const INTEGER *k, const float *alpha, const float *a, const INTEGER *lda,
            const float *b, const INTEGER *ldb, const float *beta, const float *c,
            const INTEGER *ldc, size_t a_length, size_t b_length) {
    printf("%zu: %c %c %ld %ld %ld %a %a %ld %a %ld %a %a %ld %zu %zu\n", sizeof *m, *a_order,
           *b_order, (long)*m, (long)*n, (long)*k, *alpha, *a, (long)*lda, *b, (long)*ldb, *beta,
           *c, (long)*ldc, a_length, b_length);
}

void cblas_sgemm(int order, int a_order, int b_order, INTEGER m, INTEGER n, INTEGER k, float alpha,
                 const float *a, INTEGER lda, const float *b, INTEGER ldb, float beta,
                 const float *c, INTEGER ldc) {
    printf("%d %d %d ", order, a_order, b_order);
    sgemm_("T", "N", &n, &m, &k, &alpha, b, &ldb, a, &lda, &beta, c, &ldc, 1, 1);
}

void scipy_cblas_dgemv64_(int order, int a_order, int64_t m, int64_t n, double alpha, const void *a,
                          int64_t lda, const void *x, int64_t x_step, double beta, const void *y,
                          int64_t y_step) {
    printf("%d %d %ld %ld %a %ld %ld %a %ld %d\n", order, a_order, (long)m, (long)n, alpha,
           (long)lda, (long)x_step, beta, (long)y_step, a == x && x == y);
}

void cblas_sbgemm_batch(int order, const int *a_order, const int *b_order, const INTEGER *m,
                        const INTEGER *n, const INTEGER *k, const void *alpha, const void *a,
                        const void *lda, const void *b, const void *ldb, const void *beta,
                        const void *c, const void *ldc, INTEGER groups, const INTEGER *sizes) {
    printf("%d %d %ld %ld %ld %d\n", order, *a_order + *b_order, (long)*m + *n + *k, (long)groups,
           (long)*sizes, alpha == a && a == b && beta == c && lda == ldb && ldb == ldc);
}

void cblas_sgemm_batch_strided(int order, int a_order, int b_order, INTEGER m, INTEGER n, INTEGER k,
                               float alpha, const void *a, INTEGER lda, INTEGER a_stride,
                               const void *b, INTEGER ldb, INTEGER b_stride, float beta,
                               const void *c, INTEGER ldc, INTEGER c_stride, INTEGER count) {
    printf("%d %d %ld %a %a %ld %ld %ld %ld %d\n", order, a_order - b_order, (long)m * n * k, alpha,
           beta, (long)lda * ldb * ldc, (long)a_stride - b_stride, (long)c_stride, (long)count,
           a == b && b == c);
}
#endif
#endif
