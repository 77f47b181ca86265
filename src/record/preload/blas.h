// Wraps the products of a BLAS.
#pragma once

#include "record/preload/preload.h"

// Where a caller's symbol would have been bound without us.
typedef struct Binding {
    struct Binding *next;
    uintptr_t first; // the addresses of the caller's file
    uintptr_t end;
    void *function;
    const char *source;       // as the log names the library
    int (*threads)(void);     // these two can be NULL
    int (*in_parallel)(void); // the caller's OpenMP
    bool is_own_call;         // the caller is the library itself
    bool has_wide_integers;
    bool is_mkl;
    _Atomic bool is_silent; // the library logs its calls itself, or logging is off
} Binding;

typedef struct {
    const char *symbol;
    const char *kind; // "sgemm_batch"
    const char *types;
    enum { GEMM, GEMV, GEMM_BATCH, GEMM_BATCH_STRIDED } form;
    bool is_cblas;
    bool has_real_scalars; // CBLAS then passes alpha and beta in other registers than the rest
    Binding *_Atomic bindings;
} Routine;

// Ends the program, as the loader would have, if no library has the symbol.
Binding *binding_of(Routine *routine, void *caller);

// Exports blas_SYMBOL as SYMBOL, whose only version is a hidden one. The loader binds calls to it,
// but dlsym does not find it, so a program that looks for a BLAS finds none that it did not have.
#define HIDDEN_VERSION(symbol) __asm__(".symver blas_" #symbol ", " #symbol "@DNNLENS")

// These go around a call of MKL's that we time.
void mkl_begin_call(void);
void mkl_end_call(void);
