#include "record/symbols.h"

#include <libiberty/demangle.h>
#include <sys/stat.h>

#include "base/interner.h"
#include "record/inductor.h"
#include "record/perf_map.h"
#include "record/symbol_table.h"

enum { LOWEST_ADDRESS = 65536 };

typedef struct {
    uint64_t start;
    uint64_t end;
    uint64_t offset;
    uint64_t inode;
    uint32_t file;
    bool is_one_kernel;
} Mapping;

typedef ARRAY(Mapping) Mappings; // in order, and disjoint

typedef struct {
    uint32_t id;
    Mappings mappings;
    PerfMap generated;
} AddressSpace;

struct Symbols {
    bool removes_maps;
    Interner generated_names;
    Interner process_ids;
    ARRAY(AddressSpace) processes;
    Interner paths;              // each followed by its inode
    ARRAY(SymbolTable *) tables; // by path, read at the file's first sample
    Interner location_ids;
    ARRAY(Location) locations;
    Interner names;
};

Symbols *symbols_new(bool removes_maps) {
    Symbols *symbols = alloc_zeroed(1, sizeof *symbols);
    symbols->removes_maps = removes_maps;
    interner_add(&symbols->location_ids, slice_of(""));
    ARRAY_PUSH(symbols->locations, (Location){"", "", NATIVE_CODE});
    return symbols;
}

void symbols_free(Symbols *symbols) {
    FOR_EACH (process, symbols->processes)
        symbols_forget(symbols, process->id, process->mappings.count > 0);
    FOR_EACH (table, symbols->tables)
        symbol_table_free(*table);
    FREE_ALL(symbols->processes.items, symbols->tables.items, symbols->locations.items);
    interner_free(&symbols->process_ids);
    interner_free(&symbols->paths);
    interner_free(&symbols->generated_names);
    interner_free(&symbols->location_ids);
    interner_free(&symbols->names);
    free(symbols);
}

static AddressSpace *space_of(Symbols *symbols, uint32_t process) {
    uint32_t id = interner_add(&symbols->process_ids, KEY_OF(process));
    ARRAY_EXTEND(symbols->processes, id + 1);
    symbols->processes.items[id].id = process;
    return &symbols->processes.items[id];
}

// The first mapping that ends after the address.
static size_t search(const Mappings *mappings, uint64_t address) {
    size_t low = 0;
    for (size_t high = mappings->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (mappings->items[middle].end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

// Unmapping is not reported, so a new mapping replaces whatever it overlaps.
void symbols_map(Symbols *symbols, const PerfEvent *map) {
    const char *path = map->path;
    uint64_t start = map->address;
    Mappings *mappings = &space_of(symbols, map->process)->mappings;
    size_t first = search(mappings, start);
    size_t end = first;
    while (end < mappings->count && mappings->items[end].start < start + map->length)
        end++;
    bool generated = string_starts(path, "//") || string_starts(path, "/memfd:") ||
                     string_starts(path, "/dev/zero") ||
                     (*path != '/' && !string_is(path, "[vdso]"));
    size_t later = mappings->count - end;
    ARRAY_EXTEND(*mappings, mappings->count + 1);
    memmove(mappings->items + first + !generated, mappings->items + end, later * sizeof(Mapping));
    mappings->count = first + !generated + later;
    if (generated)
        return;
    AutoText key = {0};
    text_append(&key, (Slice){path, strlen(path) + 1});
    text_append(&key, KEY_OF(map->inode));
    uint32_t file = interner_add(&symbols->paths, text_slice(&key));
    ARRAY_EXTEND(symbols->tables, file + 1);
    mappings->items[first] =
        (Mapping){start, start + map->length, map->offset, map->inode, file, inductor_made(path)};
}

void symbols_forget(Symbols *symbols, uint32_t process, bool has_exited) {
    AddressSpace *space = space_of(symbols, process);
    FREE_ALL(space->mappings.items, space->generated.functions.items);
    *space = (AddressSpace){.id = process};
    if (has_exited && symbols->removes_maps)
        perf_map_remove(process);
}

// The child goes on in its parent's generated code, and lists only what is new.
void symbols_fork(Symbols *symbols, uint32_t parent, uint32_t child) {
    AddressSpace copy = *space_of(symbols, parent);
    ARRAY_UNSHARE(copy.mappings);
    ARRAY_UNSHARE(copy.generated.functions);
    copy.id = child;
    copy.generated.read_at = copy.generated.read_bytes = 0;
    symbols_forget(symbols, child, false);
    *space_of(symbols, child) = copy;
}

void symbols_update(Symbols *symbols, uint32_t process, int64_t time) {
    perf_map_update(&space_of(symbols, process)->generated, process, time,
                    &symbols->generated_names);
}

static const char *readable_name(Symbols *symbols, const char *symbol) {
    static const char *const noise[] = {
        "(anonymous namespace)::", "at::native::", "std::__cxx11::"};
    AUTO_FREE char *name = cplus_demangle(symbol, DMGL_AUTO);
    for (size_t i = 0; name && i < COUNT_OF(noise); i++) {
        for (char *at = name; (at = strstr(at, noise[i]));)
            memmove(at, at + strlen(noise[i]), strlen(at) - strlen(noise[i]) + 1);
    }
    return interner_printable(&symbols->names, slice_of(name ? name : symbol));
}

static bool has_inode(const char *path, uint64_t inode) {
    struct stat status;
    return stat(path, &status) == 0 && status.st_ino == inode;
}

// A path is the process's own, so under chroot or in a container ours can be another file. Some
// file systems report other inodes to perf, so a living process's own view is believed.
static SymbolTable *read_table(uint32_t process, const char *path, uint64_t inode) {
    AutoText theirs = {0};
    text_printf(&theirs, "/proc/%u/root%s", process, path);
    return symbol_table_new(has_inode(path, inode) ? path : theirs.data);
}

// An installed package is named from its top folder on, and any other file by itself.
static Location python_location(Symbols *symbols, Slice entry) {
    Slice name = slice_take(&entry, ':');
    const char *package = slice_find(entry, "site-packages/");
    package = package ? package : slice_find(entry, "dist-packages/");
    const char *standard = slice_find(entry, "/python3");
    const char *hook = slice_find(entry, "/dnnlens-");
    bool is_standard = standard && (slice_ends(slice_between(entry.data, standard), "/lib") ||
                                    slice_ends(slice_between(entry.data, standard), "/lib64"));
    bool is_hook = hook && slice_find(slice_between(hook + 1, slice_end(entry)), "/dnnlens_");
    Slice file = slice_between(package       ? package
                               : is_standard ? standard + 1
                                             : entry.data,
                               slice_end(entry));
    if (package || is_standard)
        slice_take(&file, '/');
    else
        file = slice_take_last(&file, '/');
    bool is_generated = slice_starts(file, "<frozen") || slice_starts(file, "<eval_with_key") ||
                        slice_find(entry, "/torchinductor");
    AutoText library = {0};
    text_printf(&library, "%s%.*s", is_hook ? "dnnlens/" : "", SLICE_ARGS(file));
    return (Location){interner_printable(&symbols->names, text_slice(&library)),
                      interner_printable(&symbols->names, name),
                      package || is_standard || is_hook || is_generated ? LIBRARY_PYTHON
                                                                        : OWN_PYTHON};
}

static uint32_t locate_generated(Symbols *symbols, const JitFunction *function) {
    const char *listed = interner_key(&symbols->generated_names, function->name);
    const void *key[] = {NULL, listed};
    uint32_t number = interner_add(&symbols->location_ids, KEY_OF(key));
    Slice entry = slice_of(listed);
    if (number == symbols->locations.count)
        ARRAY_PUSH(symbols->locations,
                   slice_skip(&entry, "py::")
                       ? python_location(symbols, entry)
                       : (Location){"", readable_name(symbols, listed), NATIVE_CODE});
    return number;
}

static Location file_location(Symbols *symbols, const char *path, const char *symbol) {
    if (!inductor_made(path))
        return (Location){basename(path), symbol ? readable_name(symbols, symbol) : "",
                          NATIVE_CODE};
    AutoText name = {0};
    inductor_name(path, &name);
    return (Location){"torch.compile", interner_printable(&symbols->names, text_slice(&name)),
                      COMPILED_BY_TORCH};
}

static uint32_t locate(Symbols *symbols, uint32_t process, uint64_t address, bool *is_start) {
    const AddressSpace *space = space_of(symbols, process);
    size_t index = search(&space->mappings, address);
    if (index >= space->mappings.count || space->mappings.items[index].start > address) {
        const JitFunction *function = perf_map_find(&space->generated, address);
        *is_start = function && function->start == address;
        return function ? locate_generated(symbols, function) : GENERATED_CODE;
    }
    const Mapping *mapping = &space->mappings.items[index];
    const char *path = interner_key(&symbols->paths, mapping->file);
    SymbolTable **table = &symbols->tables.items[mapping->file];
    if (!*table)
        *table = read_table(process, path, mapping->inode);
    const char *symbol =
        symbol_table_find(*table, address - mapping->start + mapping->offset, is_start);
    const void *key[] = {*table, mapping->is_one_kernel ? NULL : symbol};
    uint32_t number = interner_add(&symbols->location_ids, KEY_OF(key));
    if (number == symbols->locations.count)
        ARRAY_PUSH(symbols->locations, file_location(symbols, path, symbol));
    return number;
}

uint32_t symbols_locate(Symbols *symbols, uint32_t process, uint64_t address) {
    return locate(symbols, process, address, &(bool){false});
}

uint32_t symbols_locate_caller(Symbols *symbols, uint32_t process, uint64_t word) {
    bool is_start = false;
    uint32_t number =
        word < LOWEST_ADDRESS ? GENERATED_CODE : locate(symbols, process, word, &is_start);
    return is_start ? GENERATED_CODE : number;
}

uint32_t symbols_locate_python(Symbols *symbols, uint32_t process, uint64_t word) {
    const JitFunction *function =
        word < LOWEST_ADDRESS ? NULL : perf_map_find(&space_of(symbols, process)->generated, word);
    uint32_t number =
        function && function->start != word ? locate_generated(symbols, function) : GENERATED_CODE;
    return location_is_python(symbols_location(symbols, number)) ? number : GENERATED_CODE;
}

Location symbols_location(const Symbols *symbols, uint32_t number) {
    return symbols->locations.items[number];
}
