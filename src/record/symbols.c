#include "record/symbols.h"

#include <libiberty/demangle.h>
#include <sys/stat.h>

#include "base/interner.h"
#include "record/inductor.h"
#include "record/perf_map.h"
#include "record/python.h"
#include "record/symbol_table.h"
#include "record/unwinder.h"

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
    Python python;
} AddressSpace;

// Each part is read when it is first needed.
typedef struct {
    SymbolTable *table;
    Unwinder *unwinder;
} File;

struct Symbols {
    Interner generated_names;
    Interner python_names;
    Interner process_ids;
    ARRAY(AddressSpace) processes;
    Interner paths;    // each followed by its inode
    ARRAY(File) files; // by path
    Interner location_ids;
    ARRAY(Location) locations;
    Interner names;
};

Symbols *symbols_new(void) {
    Symbols *symbols = alloc_zeroed(1, sizeof *symbols);
    interner_add(&symbols->location_ids, slice_of(""));
    ARRAY_PUSH(symbols->locations, (Location){"", "", NATIVE_CODE});
    return symbols;
}

void symbols_free(Symbols *symbols) {
    FOR_EACH (process, symbols->processes)
        symbols_forget(symbols, process->id);
    FOR_EACH (file, symbols->files) {
        symbol_table_free(file->table);
        unwinder_free(file->unwinder);
    }
    FREE_ALL(symbols->processes.items, symbols->files.items, symbols->locations.items);
    interner_free(&symbols->process_ids);
    interner_free(&symbols->paths);
    interner_free(&symbols->generated_names);
    interner_free(&symbols->python_names);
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
    ARRAY_EXTEND(symbols->files, file + 1);
    mappings->items[first] =
        (Mapping){start, start + map->length, map->offset, map->inode, file, inductor_made(path)};
}

void symbols_forget(Symbols *symbols, uint32_t process) {
    AddressSpace *space = space_of(symbols, process);
    FREE_ALL(space->mappings.items, space->generated.functions.items, space->python.known.items);
    *space = (AddressSpace){.id = process};
}

// The child goes on in its parent's generated code, and lists only what is new.
void symbols_fork(Symbols *symbols, uint32_t parent, uint32_t child) {
    AddressSpace copy = *space_of(symbols, parent);
    ARRAY_UNSHARE(copy.mappings);
    ARRAY_UNSHARE(copy.generated.functions);
    ARRAY_UNSHARE(copy.python.known);
    copy.id = child;
    copy.generated.read_at = copy.generated.read_bytes = 0;
    symbols_forget(symbols, child);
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
static const char *path_to_read(const Symbols *symbols, uint32_t process, const Mapping *mapping,
                                Text *theirs) {
    const char *path = interner_key(&symbols->paths, mapping->file);
    text_printf(theirs, "/proc/%u/root%s", process, path);
    return has_inode(path, mapping->inode) ? path : theirs->data;
}

static const SymbolTable *table_of(Symbols *symbols, uint32_t process, const Mapping *mapping) {
    File *file = &symbols->files.items[mapping->file];
    AutoText path = {0};
    if (!file->table)
        file->table = symbol_table_new(path_to_read(symbols, process, mapping, &path));
    return file->table;
}

static const Unwinder *unwinder_of(Symbols *symbols, uint32_t process, const Mapping *mapping) {
    File *file = &symbols->files.items[mapping->file];
    AutoText path = {0};
    if (!file->unwinder)
        file->unwinder = unwinder_new(path_to_read(symbols, process, mapping, &path));
    return file->unwinder;
}

static const Mapping *mapping_at(const AddressSpace *space, uint64_t address) {
    size_t index = search(&space->mappings, address);
    return index < space->mappings.count && space->mappings.items[index].start <= address
               ? &space->mappings.items[index]
               : NULL;
}

static uint64_t offset_in(const Mapping *mapping, uint64_t address) {
    return address - mapping->start + mapping->offset;
}

// An installed package is named from its top folder on, and any other file by itself.
static Location python_location(Symbols *symbols, Slice path) {
    Slice name = slice_take(&path, '\n');
    const char *package = slice_find(path, "site-packages/");
    package = package ? package : slice_find(path, "dist-packages/");
    const char *standard = slice_find(path, "/python3");
    const char *hook = slice_find(path, "/dnnlens-");
    bool is_standard = standard && (slice_ends(slice_between(path.data, standard), "/lib") ||
                                    slice_ends(slice_between(path.data, standard), "/lib64"));
    bool is_hook = hook && slice_find(slice_between(hook + 1, slice_end(path)), "/dnnlens_");
    Slice file = slice_between(package       ? package
                               : is_standard ? standard + 1
                                             : path.data,
                               slice_end(path));
    if (package || is_standard)
        slice_take(&file, '/');
    else
        file = slice_take_last(&file, '/');
    bool is_frozen = slice_skip(&file, "<frozen ");
    file = is_frozen ? slice_trim(file, ">") : file;
    bool is_generated = is_frozen || slice_starts(file, "<eval_with_key") ||
                        slice_starts(name, "__create_fn__") || slice_find(path, "/torchinductor");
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
    if (number == symbols->locations.count)
        ARRAY_PUSH(symbols->locations, (Location){"", readable_name(symbols, listed), NATIVE_CODE});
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
    const Mapping *mapping = mapping_at(space, address);
    if (!mapping) {
        const JitFunction *function = perf_map_find(&space->generated, address);
        *is_start = function && function->start == address;
        return function ? locate_generated(symbols, function) : GENERATED_CODE;
    }
    const char *path = interner_key(&symbols->paths, mapping->file);
    const SymbolTable *table = table_of(symbols, process, mapping);
    const char *symbol = symbol_table_find(table, offset_in(mapping, address), is_start);
    const void *key[] = {table, mapping->is_one_kernel ? NULL : symbol};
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

bool symbols_unwind(Symbols *symbols, PerfEvent *sample) {
    const Mapping *mapping = mapping_at(space_of(symbols, sample->process), sample->address);
    return mapping && unwinder_step(unwinder_of(symbols, sample->process, mapping),
                                    offset_in(mapping, sample->address), sample);
}

static Python *python_of(Symbols *symbols, const PerfEvent *sample) {
    AddressSpace *space = space_of(symbols, sample->process);
    const Mapping *mapping = mapping_at(space, sample->address);
    if (mapping && !space->python.code_type) {
        PythonSymbols in_file = symbol_table_python(table_of(symbols, space->id, mapping));
        uint64_t base = sample->address - unwinder_address(unwinder_of(symbols, space->id, mapping),
                                                           offset_in(mapping, sample->address));
        if (in_file.version_address)
            python_attach(&space->python, space->id, base + in_file.code_type,
                          base + in_file.version_address);
    }
    return &space->python;
}

uint32_t symbols_locate_python(Symbols *symbols, const PerfEvent *sample) {
    const char *names =
        python_find_function(python_of(symbols, sample), sample, &symbols->python_names);
    if (!names)
        return GENERATED_CODE;
    const void *key[] = {NULL, names};
    uint32_t number = interner_add(&symbols->location_ids, KEY_OF(key));
    if (number == symbols->locations.count)
        ARRAY_PUSH(symbols->locations, python_location(symbols, slice_of(names)));
    return number;
}

Location symbols_location(const Symbols *symbols, uint32_t number) {
    return symbols->locations.items[number];
}
