// A program can ask whether it has a BLAS, or the waits of glibc 2.30, through a weak symbol, which
// the loader binds to our wrapper. Where there is nothing behind it, the symbol is made null again.
#include <errno.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include "record/preload/preload.h"

typedef struct {
    void *scope;             // where a BLAS would be, besides the global one
    const ElfW(Dyn) * first; // of the first file to look at, or NULL once that is reached
} Sweep;

static void *pointer_to(uintptr_t address) {
    void *pointer;
    memcpy((void *)&pointer, &address, sizeof pointer);
    return pointer;
}

static void clear_slot(void **slot, const ElfW(Phdr) * read_only, uintptr_t base) {
    uintptr_t page = (uintptr_t)slot & -(uintptr_t)getpagesize();
    bool is_protected =
        read_only && (uintptr_t)slot >= base + read_only->p_vaddr &&
        page + (uintptr_t)getpagesize() <= base + read_only->p_vaddr + read_only->p_memsz;
    if (is_protected && mprotect(pointer_to(page), 1, PROT_READ | PROT_WRITE) != 0)
        return;
    *slot = NULL;
    if (is_protected)
        mprotect(pointer_to(page), 1, PROT_READ);
}

static bool is_ours(const void *address) {
    Dl_info theirs;
    Dl_info ours;
    return address && dladdr(address, &theirs) && dladdr("", &ours) &&
           theirs.dli_fbase == ours.dli_fbase;
}

static int clear_weak_symbols(struct dl_phdr_info *object, size_t size, void *context) {
    Sweep *sweep = context;
    const ElfW(Phdr) *read_only = NULL;
    uintptr_t values[DT_NUM] = {0};
    uintptr_t relative = 0;
    (void)size;
    for (const ElfW(Phdr) *segment = object->dlpi_phdr;
         segment < object->dlpi_phdr + object->dlpi_phnum; segment++) {
        read_only = segment->p_type == PT_GNU_RELRO ? segment : read_only;
        if (pointer_to(object->dlpi_addr + segment->p_vaddr) == sweep->first)
            sweep->first = NULL;
        for (const ElfW(Dyn) *entry = pointer_to(object->dlpi_addr + segment->p_vaddr);
             segment->p_type == PT_DYNAMIC && segment->p_flags & PF_W && entry->d_tag; entry++) {
            relative = entry->d_tag == DT_RELACOUNT ? entry->d_un.d_val : relative;
            if (entry->d_tag < DT_NUM)
                values[entry->d_tag] = entry->d_un.d_val;
        }
    }
    if (sweep->first)
        return false;
    const ElfW(Rela) *relocations = pointer_to(values[DT_RELA]);
    for (size_t i = relative;
         values[DT_RELA] > object->dlpi_addr && i < values[DT_RELASZ] / sizeof *relocations; i++) {
        const ElfW(Sym) *symbol =
            (const ElfW(Sym) *)pointer_to(values[DT_SYMTAB]) + ELF64_R_SYM(relocations[i].r_info);
        void **slot = pointer_to(object->dlpi_addr + relocations[i].r_offset);
        const char *name = pointer_to(values[DT_STRTAB] + symbol->st_name);
        if (ELF64_ST_BIND(symbol->st_info) == STB_WEAK && symbol->st_shndx == SHN_UNDEF &&
            (strstr(name, "gem") || strstr(name, "clockwait")) && is_ours(*slot) &&
            !dlsym(RTLD_NEXT, name) && !dlsym(sweep->scope, name))
            clear_slot(slot, read_only, object->dlpi_addr);
    }
    return false;
}

__attribute__((constructor)) static void hide_at_start(void) {
    int kept = errno;
    dl_iterate_phdr(clear_weak_symbols, &(Sweep){RTLD_NEXT, NULL});
    dlerror();
    errno = kept;
}

static int count_loads(struct dl_phdr_info *object, size_t size, void *count) {
    (void)size;
    *(unsigned long long *)count = object->dlpi_adds;
    return true;
}

typedef void *Open(const char *path, int flags);

__attribute__((noinline)) static void *open_and_hide(Open *next, const char *path, int flags) {
    unsigned long long loads[2];
    dl_iterate_phdr(count_loads, &loads[0]);
    struct link_map *file = next(path, flags);
    int kept = errno;
    dl_iterate_phdr(count_loads, &loads[1]);
    if (file && loads[1] != loads[0]) {
        dl_iterate_phdr(clear_weak_symbols, &(Sweep){file, file->l_ld});
        dlerror();
    }
    errno = kept;
    return file;
}

// The loader looks for a bare name or $ORIGIN where dlopen's caller says, so that caller must stay
// the program. Python gives its extensions by their paths.
#ifdef __clang__
#define TAIL_CALL __attribute__((musttail))
#else
#pragma GCC optimize("O2")
#define TAIL_CALL
#endif

WRAPPER(void *, dlopen, const char *path, int flags) {
    Open *next = next_dlopen();
    if (path && strchr(path, '/') && !strchr(path, '$'))
        return open_and_hide(next, path, flags);
    TAIL_CALL return next(path, flags);
}
