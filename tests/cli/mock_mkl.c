// A library that has MKL within it, as pip's PyTorch has, and logs its calls in the way that MKL
// does.
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum { LINE = 400 };

int max_threads(void) __asm__("MKL_Get_Max_Threads");
double mkl_serv_dsecnd(void);
__attribute__((format(printf, 4, 5))) int mkl_serv_snprintf_s(char *text, size_t size, size_t most,
                                                              const char *format, ...);
void mkl_serv_print_verbose_info(int kind, double seconds, const char *call);
void sgemm_(const char *a_order, const char *b_order, const int *m, const int *n, const int *k,
            const float *alpha, const float *a, const int *lda, const float *b, const int *ldb,
            const float *beta, const float *c, const int *ldc);
void mkl_serv_verbose_output_file(void);
void log_to_file(void);
void work(int is_logged);

static int lines;
static int verbose;
static int to_file;

int max_threads(void) {
    return 3;
}

double mkl_serv_dsecnd(void) {
    return 0;
}

int mkl_serv_snprintf_s(char *text, size_t size, size_t most, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(text, size < most ? size : most, format, arguments);
    va_end(arguments);
    return length;
}

void mkl_serv_verbose_output_file(void) {
    to_file = 1;
}

void mkl_serv_print_verbose_info(int kind, double seconds, const char *call) {
    FILE *out = to_file ? stderr : stdout;
    if (!lines++)
        fprintf(out, "MKL_VERBOSE oneMKL 2026 Product build 20260612 for Intel(R) 64\n");
    fprintf(out, "MKL_VERBOSE %s %.2fms CNR:OFF TID:0  NThr:%d\n", call, 1e3 * seconds, kind);
}

void sgemm_(const char *a_order, const char *b_order, const int *m, const int *n, const int *k,
            const float *alpha, const float *a, const int *lda, const float *b, const int *ldb,
            const float *beta, const float *c, const int *ldc) {
    char text[LINE] = "";
    if (!verbose)
        return;
    double start = mkl_serv_dsecnd();
    mkl_serv_snprintf_s(text, LINE, LINE, "kernel_%d", *m);
    puts(text);
    double seconds = mkl_serv_dsecnd() - start;
    mkl_serv_snprintf_s(text, LINE, LINE, "SGEMM(%c,%c,%d,%d,%d,%p,%p,%d,%p,%d,%p,%p,%d)", *a_order,
                        *b_order, *m, *n, *k, (const void *)alpha, (const void *)a, *lda,
                        (const void *)b, *ldb, (const void *)beta, (const void *)c, *ldc);
    mkl_serv_print_verbose_info(3, seconds, text);
}

void log_to_file(void) {
    mkl_serv_verbose_output_file();
}

#define FIVE(from) (from), (from) + 1, (from) + 2, (from) + 3, (from) + 4
#define TEN_SIZES "%d,%d,%d,%d,%d,%d,%d,%d,%d,%d,"

void work(int is_logged) {
    const float x = 1;
    const int n[] = {3, 5, 7, 11};
    char text[LINE];
    verbose = is_logged && getenv("MKL_VERBOSE");
    for (int call = 0; call < 4; call++)
        sgemm_("T", "N", n, n + 1, n + 2, &x, &x, n + 3, &x, n + 3, &x, &x, n + 3);
    mkl_serv_snprintf_s(text, LINE, LINE, "DLONG(" TEN_SIZES TEN_SIZES TEN_SIZES "%.1f)", FIVE(0),
                        FIVE(5), FIVE(10), FIVE(15), FIVE(20), FIVE(25), 0.5);
    mkl_serv_print_verbose_info(3, 0.002, text);
    printf("%d lines\n", lines);
}
