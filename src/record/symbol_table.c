#include "record/symbol_table.h"

#include <fcntl.h>
#include <gelf.h>
#include <stdbool.h>
#include <unistd.h>

#include "base/array.h"

typedef struct {
    uint64_t start; // in the file
    uint32_t size;
    uint32_t name; // in the string table
} Function;

struct SymbolTable {
    Elf *elf;
    size_t strings; // the section of the names
    ARRAY(Function) functions;
};

static Elf_Scn *find_section(Elf *elf, uint32_t type, GElf_Shdr *header) {
    Elf_Scn *section = NULL;
    while ((section = elf_nextscn(elf, section)) &&
           !(gelf_getshdr(section, header) && header->sh_type == type)) {
    }
    return section;
}

static int by_start(const void *left, const void *right) {
    const Function *a = left;
    const Function *b = right;
    return a->start != b->start ? ORDER(a->start, b->start) : ORDER(a->size, b->size);
}

// Hand-written assembly often has neither a type nor a size. It reaches to the next symbol.
static void read_functions(SymbolTable *table) {
    GElf_Shdr header;
    Elf_Scn *section = find_section(table->elf, SHT_SYMTAB, &header);
    bool complete = section != NULL;
    section = section ? section : find_section(table->elf, SHT_DYNSYM, &header);
    Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
    table->strings = data ? header.sh_link : 0;
    GElf_Shdr home = {0};
    size_t home_index = SHN_UNDEF;
    GElf_Sym symbol;
    for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
        int type = GELF_ST_TYPE(symbol.st_info);
        if (symbol.st_shndx != home_index &&
            !gelf_getshdr(elf_getscn(table->elf, symbol.st_shndx), &home))
            home.sh_flags = 0;
        home_index = symbol.st_shndx;
        bool unsized = complete && !symbol.st_size &&
                       (type == STT_FUNC || GELF_ST_BIND(symbol.st_info) != STB_LOCAL);
        if (home.sh_flags & SHF_EXECINSTR && (unsized || (type == STT_FUNC && symbol.st_size)))
            ARRAY_PUSH(table->functions, (Function){symbol.st_value - home.sh_addr + home.sh_offset,
                                                    (uint32_t)symbol.st_size, symbol.st_name});
    }
    ARRAY_SORT(table->functions, by_start);
}

SymbolTable *symbol_table_new(const char *path) {
    SymbolTable *table = alloc_zeroed(1, sizeof *table);
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return table;
    elf_version(EV_CURRENT);
    // Read, not mapped: a file that is rebuilt meanwhile must not crash us.
    table->elf = elf_begin(file, ELF_C_READ, NULL);
    if (table->elf) {
        read_functions(table);
        elf_strptr(table->elf, table->strings, 0);
        elf_cntl(table->elf, ELF_C_FDDONE);
    }
    close(file);
    return table;
}

void symbol_table_free(SymbolTable *table) {
    if (table) {
        elf_end(table->elf);
        FREE_ALL(table->functions.items, table);
    }
}

const char *symbol_table_find(const SymbolTable *table, uint64_t offset) {
    size_t low = 0;
    for (size_t high = table->functions.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (table->functions.items[middle].start <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    const Function *function = low ? &table->functions.items[low - 1] : NULL;
    return function && (!function->size || offset - function->start < function->size)
               ? elf_strptr(table->elf, table->strings, function->name)
               : NULL;
}
