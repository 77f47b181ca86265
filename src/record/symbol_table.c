#include "record/symbol_table.h"

#include <elfutils/libdwfl.h>
#include <sys/stat.h>

#include "base/array.h"
#include "base/text.h"

typedef struct {
    uint64_t start; // in the file
    uint32_t size;
    uint32_t name; // in the names
} Function;

// Names are copied, so that a file that is rebuilt meanwhile cannot crash us. libdwfl's own look-up
// goes through all symbols, which is too slow for PyTorch's.
struct SymbolTable {
    Text names;
    ARRAY(Function) functions;
    PythonSymbols python;
};

static const char *servers;

void symbol_servers_forget(void) {
    servers = servers ? servers : getenv("DEBUGINFOD_URLS");
    unsetenv("DEBUGINFOD_URLS");
}

void symbol_servers_restore(void) {
    if (servers)
        setenv("DEBUGINFOD_URLS", servers, 1);
}

static int by_start(const void *left, const void *right) {
    const Function *a = left;
    const Function *b = right;
    return a->start != b->start ? ORDER(a->start, b->start) : ORDER(a->size, b->size);
}

static bool has_all_symbols(Elf *elf) {
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        if (gelf_getshdr(section, &header) && header.sh_type == SHT_SYMTAB)
            return true;
    }
    return false;
}

// Hand-written assembly often has neither a type nor a size. It reaches to the next symbol.
static void read_functions(SymbolTable *table, Dwfl_Module *module, GElf_Phdr code,
                           GElf_Addr bias) {
    Elf *known = NULL;
    bool complete = false;
    for (int i = 1, count = dwfl_module_getsymtab(module); i < count; i++) {
        GElf_Sym symbol;
        GElf_Addr address = 0;
        Elf *home = NULL;
        const char *name = dwfl_module_getsym_info(module, i, &symbol, &address, NULL, &home, NULL);
        if (name && symbol.st_shndx != SHN_UNDEF && string_is(name, "PyCode_Type"))
            table->python.code_type = address - bias;
        if (name && symbol.st_shndx != SHN_UNDEF && string_is(name, "Py_Version"))
            table->python.version_address = address - bias;
        if (!name || !*name || *name == '$' || address - bias - code.p_vaddr >= code.p_memsz)
            continue;
        complete = home == known ? complete : has_all_symbols(home);
        known = home;
        int type = GELF_ST_TYPE(symbol.st_info);
        bool unsized = complete && !symbol.st_size && type == STT_NOTYPE &&
                       GELF_ST_BIND(symbol.st_info) != STB_LOCAL;
        if (!unsized && !(type == STT_FUNC && (symbol.st_size || complete)))
            continue;
        ARRAY_PUSH(table->functions,
                   (Function){address - bias - code.p_vaddr + code.p_offset,
                              (uint32_t)symbol.st_size, (uint32_t)table->names.length});
        text_append(&table->names, (Slice){name, strcspn(name, "@")});
        text_append(&table->names, (Slice){"", 1});
    }
}

SymbolTable *symbol_table_new(const char *path) {
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = dwfl_standard_find_debuginfo};
    SymbolTable *table = alloc_zeroed(1, sizeof *table);
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return table;
    Dwfl *session = alloc_checked(dwfl_begin(&callbacks));
    Dwfl_Module *module = dwfl_report_elf(session, path, path, -1, 0, true);
    dwfl_report_end(session, NULL, NULL);
    GElf_Addr bias = 0;
    Elf *elf = module ? dwfl_module_getelf(module, &bias) : NULL;
    GElf_Phdr segment;
    for (int i = 0; elf && gelf_getphdr(elf, i, &segment); i++) {
        if (segment.p_type == PT_LOAD && segment.p_flags & PF_X)
            read_functions(table, module, segment, bias);
    }
    dwfl_end(session);
    ARRAY_SORT(table->functions, by_start);
    return table;
}

void symbol_table_free(SymbolTable *table) {
    if (table)
        FREE_ALL(table->names.data, table->functions.items, table);
}

PythonSymbols symbol_table_python(const SymbolTable *table) {
    return table->python;
}

const char *symbol_table_find(const SymbolTable *table, uint64_t offset, bool *is_start) {
    size_t low = 0;
    for (size_t high = table->functions.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (table->functions.items[middle].start <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    const Function *function = low ? &table->functions.items[low - 1] : NULL;
    *is_start = function && function->start == offset;
    return function && (!function->size || offset - function->start < function->size)
               ? table->names.data + function->name
               : NULL;
}
