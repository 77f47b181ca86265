#include "record/symbols.h"

#include <libiberty/demangle.h>
#include <sys/stat.h>

#include "base/interner.h"
#include "record/symbol_table.h"

typedef struct {
    uint64_t start;
    uint64_t end;
    uint64_t offset;
    uint64_t inode;
    uint32_t file;
} Mapping;

typedef ARRAY(Mapping) Mappings; // in order, and disjoint

struct Symbols {
    Interner process_ids;
    ARRAY(Mappings) processes;
    Interner paths;              // each followed by its inode
    ARRAY(SymbolTable *) tables; // by path, read at the file's first sample
    Interner location_ids;
    ARRAY(Location) locations;
    Interner names;
};

Symbols *symbols_new(void) {
    Symbols *symbols = alloc_zeroed(1, sizeof *symbols);
    interner_add(&symbols->location_ids, slice_of(""));
    ARRAY_PUSH(symbols->locations, (Location){"", ""});
    return symbols;
}

void symbols_free(Symbols *symbols) {
    FOR_EACH (process, symbols->processes)
        free(process->items);
    FOR_EACH (table, symbols->tables)
        symbol_table_free(*table);
    FREE_ALL(symbols->processes.items, symbols->tables.items, symbols->locations.items);
    interner_free(&symbols->process_ids);
    interner_free(&symbols->paths);
    interner_free(&symbols->location_ids);
    interner_free(&symbols->names);
    free(symbols);
}

static Mappings *mappings_of(Symbols *symbols, uint32_t process) {
    uint32_t id = interner_add(&symbols->process_ids, KEY_OF(process));
    ARRAY_EXTEND(symbols->processes, id + 1);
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
    Mappings *mappings = mappings_of(symbols, map->process);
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
    mappings->items[first] = (Mapping){start, start + map->length, map->offset, map->inode, file};
}

void symbols_forget(Symbols *symbols, uint32_t process) {
    Mappings *mappings = mappings_of(symbols, process);
    free(mappings->items);
    *mappings = (Mappings){0};
}

void symbols_fork(Symbols *symbols, uint32_t parent, uint32_t child) {
    Mappings copy = *mappings_of(symbols, parent);
    ARRAY_UNSHARE(copy);
    symbols_forget(symbols, child);
    *mappings_of(symbols, child) = copy;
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

uint32_t symbols_locate(Symbols *symbols, uint32_t process, uint64_t address) {
    const Mappings *mappings = mappings_of(symbols, process);
    size_t index = search(mappings, address);
    if (index >= mappings->count || mappings->items[index].start > address)
        return GENERATED_CODE;
    const Mapping *mapping = &mappings->items[index];
    const char *path = interner_key(&symbols->paths, mapping->file);
    SymbolTable **table = &symbols->tables.items[mapping->file];
    if (!*table)
        *table = read_table(process, path, mapping->inode);
    const char *symbol = symbol_table_find(*table, address - mapping->start + mapping->offset);
    const void *key[] = {*table, symbol};
    uint32_t number = interner_add(&symbols->location_ids, KEY_OF(key));
    if (number == symbols->locations.count)
        ARRAY_PUSH(symbols->locations,
                   (Location){basename(path), symbol ? readable_name(symbols, symbol) : ""});
    return number;
}

Location symbols_location(const Symbols *symbols, uint32_t number) {
    return symbols->locations.items[number];
}
