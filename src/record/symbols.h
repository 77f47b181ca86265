// Names the addresses of running processes, from the files that they have mapped.
#pragma once

#include "record/events.h"

typedef struct Symbols Symbols;

typedef struct {
    const char *library; // "" in generated code
    const char *name;    // demangled; "" where the file has no symbol
    enum {
        NATIVE_CODE,
        COMPILED_BY_TORCH,
        LIBRARY_PYTHON,
        OWN_PYTHON
    } kind; // Python's library is its file
} Location;

enum { GENERATED_CODE = 0 };

Symbols *symbols_new(void);
void symbols_free(Symbols *symbols);

void symbols_map(Symbols *symbols, const PerfEvent *map);
void symbols_fork(Symbols *symbols, uint32_t parent, uint32_t child);

// After an exec or an exit.
void symbols_forget(Symbols *symbols, uint32_t process);

// Reads what the process has listed of its generated code up to `time`.
void symbols_update(Symbols *symbols, uint32_t process, int64_t time);

// A number for the address's function. Each function's name is made once.
uint32_t symbols_locate(Symbols *symbols, uint32_t process, uint64_t address);

// The same for a word of a stack. A function's first byte is only a pointer to it, and no caller.
uint32_t symbols_locate_caller(Symbols *symbols, uint32_t process, uint64_t word);

// Turns a sample into one of its function's caller. Returns false where that cannot be known.
bool symbols_unwind(Symbols *symbols, PerfEvent *sample);

// The Python function of a sample in the interpreter's loop, or else GENERATED_CODE.
uint32_t symbols_locate_python(Symbols *symbols, const PerfEvent *sample);

Location symbols_location(const Symbols *symbols, uint32_t number);
