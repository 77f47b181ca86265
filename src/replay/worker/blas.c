#include "replay/worker/blas.h"

#include <dlfcn.h>

#include "base/array.h"

#define ADVICE "Give a BLAS's shared library, or PyTorch's torch/lib/libtorch_cpu.so"

// A symbol that tells which library it is, and its function that sets the number of threads.
static const struct {
    Source source;
    const char *symbol;
    const char *set_threads;
} LIBRARIES[] = {
    {SOURCE_MKL, "MKL_Get_Version", "MKL_Set_Num_Threads"},
    {SOURCE_OPENBLAS, "openblas_get_config", "openblas_set_num_threads"},
    {SOURCE_BLIS, "bli_info_get_version_str", "bli_thread_set_num_threads"},
    {SOURCE_ARMPL, "armplversion", "omp_set_num_threads"},
    {SOURCE_OTHER_BLAS, "sgemm_", "omp_set_num_threads"},
};

bool blas_open(Blas *blas, const char *path, Error *error) {
    void *handle = dlopen(path, RTLD_NOW);
    if (!handle)
        return FAIL(error, "--blas: %s. " ADVICE, dlerror());
    void *sgemm = dlsym(handle, "sgemm_");
    for (size_t i = 0; sgemm && i < COUNT_OF(LIBRARIES); i++) {
        if (dlsym(handle, LIBRARIES[i].symbol)) {
            *blas = (Blas){LIBRARIES[i].source, sgemm, dlsym(handle, LIBRARIES[i].set_threads)};
            return true;
        }
    }
    return FAIL(error,
                "--blas: neither %s nor a library that it loads has the routine sgemm_. " ADVICE,
                path);
}

// The sizes are wide, so a library with narrow integers reads their low halves.
void blas_multiply(const Blas *blas, int64_t m, int64_t k, int64_t n, const void *source,
                   const void *weights, void *result) {
    typedef const void *In;
    void (*sgemm)(In, In, In, In, In, In, In, In, In, In, In, void *, In, size_t, size_t) =
        blas->sgemm;
    sgemm("T", "N", &n, &m, &k, &(float){1}, weights, &k, source, &k, &(float){0}, result, &n, 1,
          1);
}
