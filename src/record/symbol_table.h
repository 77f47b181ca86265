// The functions of one ELF file, from its own symbols or from those that a debug package holds.
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct SymbolTable SymbolTable;

// libdw would ask the servers in DEBUGINFOD_URLS. Call the first before starting a thread, and the
// second in a child that is to have the variable again.
void symbol_servers_forget(void);
void symbol_servers_restore(void);

// A file that cannot be read gives an empty table.
SymbolTable *symbol_table_new(const char *path);
void symbol_table_free(SymbolTable *table);

// The mangled name of the function at an offset in the file, or NULL. A stripped library has only
// its exported functions, so their sizes are respected.
const char *symbol_table_find(const SymbolTable *table, uint64_t offset, bool *is_start);

// The addresses of PyCode_Type and Py_Version, where the file holds the interpreter; or else 0.
typedef struct {
    uint64_t code_type;
    uint64_t version_address;
} PythonSymbols;

PythonSymbols symbol_table_python(const SymbolTable *table);
