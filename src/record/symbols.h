// Names the addresses of running processes, from the files that they have mapped.
#pragma once

#include "record/events.h"

typedef struct Symbols Symbols;

typedef struct {
    const char *library; // "" in generated code
    const char *name;    // demangled; "" where the file has no symbol
} Location;

enum { GENERATED_CODE = 0 };

Symbols *symbols_new(void);
void symbols_free(Symbols *symbols);

void symbols_map(Symbols *symbols, const PerfEvent *map);
void symbols_fork(Symbols *symbols, uint32_t parent, uint32_t child);

// After an exec or an exit.
void symbols_forget(Symbols *symbols, uint32_t process);

// A number for the address's function. Each function's name is made once.
uint32_t symbols_locate(Symbols *symbols, uint32_t process, uint64_t address);
Location symbols_location(const Symbols *symbols, uint32_t number);
