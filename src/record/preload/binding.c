// Finds the function that a BLAS call was meant for. Python loads its extensions with RTLD_LOCAL,
// so the global scope often lacks it, and two callers can have different libraries.
#include <errno.h>
#include <link.h>
#include <stdlib.h>
#include <unistd.h>

#include "record/preload/blas.h"

enum { MOST_BINDINGS = 1024 };

typedef struct {
    uintptr_t address; // that it must hold; or 0, and it is the file at `index`
    size_t index;      // in the order of loading
    size_t passed;
    uintptr_t first;
    uintptr_t end;
    const char *name;
} File;

static size_t files_at_start;

static int match_file(struct dl_phdr_info *object, size_t size, void *context) {
    File *file = context;
    (void)size;
    file->first = UINTPTR_MAX;
    file->end = 0;
    for (const ElfW(Phdr) *segment = object->dlpi_phdr;
         segment < object->dlpi_phdr + object->dlpi_phnum; segment++) {
        uintptr_t first = object->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_LOAD) {
            file->first = first < file->first ? first : file->first;
            file->end = first + segment->p_memsz;
        }
    }
    size_t index = file->passed++;
    if (file->address ? file->address < file->first || file->address >= file->end
                      : index < file->index)
        return false;
    file->index = index;
    file->name = object->dlpi_name;
    return true;
}

static bool find_file(File *file, const void *address, size_t index) {
    *file = (File){(uintptr_t)address, index, .passed = 0};
    return dl_iterate_phdr(match_file, file);
}

// Among the file and those that it needs.
static void *look_up(const File *file, const char *symbol) {
    void *handle = dlopen(*file->name ? file->name : NULL, RTLD_LAZY | RTLD_NOLOAD);
    void *found = handle ? dlsym(handle, symbol) : NULL;
    if (handle)
        dlclose(handle);
    return found;
}

// A global library comes first, unless it was loaded too late for the caller to be bound to it. A
// caller may also rely on the file that loaded it, or have been left by a tail call.
static void *find_function(const char *symbol, const File *caller) {
    File other;
    void *found = dlsym(RTLD_NEXT, symbol);
    bool came_later = found && caller && find_file(&other, found, 0) &&
                      other.index > caller->index && other.index >= files_at_start;
    void *own = caller && (!found || came_later) ? look_up(caller, symbol) : NULL;
    found = own ? own : found;
    for (size_t index = 0; !found && find_file(&other, NULL, index); index++)
        found = look_up(&other, symbol);
    return found;
}

// NumPy's and SciPy's copies of OpenBLAS have a prefix, and those with 64-bit integers a suffix.
static void *look_up_openblas(const File *library, const char *symbol, const char *name) {
    char whole[64];
    snprintf(whole, sizeof whole, "%sopenblas_%s%s", strstr(symbol, "scipy_") ? "scipy_" : "", name,
             strstr(symbol, "64_") ? "64_" : "");
    return look_up(library, whole);
}

// A library's file is often only called libblas, and pip's PyTorch has MKL within it. MKL logs a
// batch itself, since nothing tells us how wide the integers in its arrays are.
static void describe_library(Binding *binding, const Routine *routine, const File *library) {
    const char *symbol = routine->symbol;
    char *real = realpath(library->name, NULL);
    const char *path = real ? real : library->name;
    const char *(*config)(void) =
        __extension__(const char *(*)(void)) look_up_openblas(library, symbol, "get_config");
    const char *verbose = secure_getenv("MKL_VERBOSE");
    void *threads = look_up(library, "MKL_Get_Max_Threads");
    binding->is_mkl = (uintptr_t)threads >= library->first && (uintptr_t)threads < library->end;
    threads = binding->is_mkl ? threads : look_up_openblas(library, symbol, "get_num_threads");
    binding->threads = __extension__(int (*)(void)) threads;
    binding->has_wide_integers =
        strstr(symbol, "64") || (config && strstr(config(), "USE64BITINT"));
    binding->is_silent =
        (verbose && strcmp(verbose, "0") == 0) || (binding->is_mkl && routine->form == GEMM_BATCH);
    binding->source = config            ? "openblas"
                      : binding->is_mkl ? "mkl"
                      : look_up(library, "bli_info_get_version_str") || strstr(path, "blis")
                          ? "blis"
                      : look_up(library, "armplversion") || strstr(path, "armpl") ? "armpl"
                                                                                  : "blas";
    free(real);
}

static Binding bind(const Routine *routine, void *address) {
    const char *symbol = routine->symbol;
    File caller;
    File library;
    bool has_file = find_file(&caller, address, 0);
    Binding binding = {.first = has_file ? caller.first : (uintptr_t)address,
                       .end = has_file ? caller.end : (uintptr_t)address + 1,
                       .function = find_function(symbol, has_file ? &caller : NULL),
                       .source = "blas"};
    if (!binding.function) {
        dprintf(STDERR_FILENO, "%s: symbol lookup error: undefined symbol: %s\n",
                program_invocation_name, symbol);
        _exit(127);
    }
    if (has_file)
        binding.in_parallel = __extension__(int (*)(void)) look_up(&caller, "omp_in_parallel");
    if (find_file(&library, binding.function, 0)) {
        // The library must outlive the binding.
        dlopen(*library.name ? library.name : NULL, RTLD_LAZY | RTLD_NOLOAD);
        describe_library(&binding, routine, &library);
        binding.is_own_call = library.first == binding.first && !binding.is_mkl;
    }
    dlerror();
    return binding;
}

Binding *binding_of(Routine *routine, void *caller) {
    static Binding bindings[MOST_BINDINGS];
    static _Atomic size_t count;
    static PER_THREAD Binding spare;
    for (Binding *known = routine->bindings; known; known = known->next) {
        if ((uintptr_t)caller >= known->first && (uintptr_t)caller < known->end)
            return known;
    }
    int kept = errno;
    size_t index = count++;
    Binding *binding = index < MOST_BINDINGS ? &bindings[index] : &spare;
    *binding = bind(routine, caller);
    while (binding != &spare &&
           !atomic_compare_exchange_weak(&routine->bindings, &binding->next, binding)) {
    }
    errno = kept;
    return binding;
}

__attribute__((constructor)) static void count_files(void) {
    File none;
    find_file(&none, NULL, SIZE_MAX);
    files_at_start = none.passed;
}
