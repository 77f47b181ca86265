// Many small allocations that are freed together. A zeroed Arena is ready.
#pragma once

#include <stddef.h>

typedef struct ArenaBlock ArenaBlock;

typedef struct {
    ArenaBlock *newest;
    size_t used;
    size_t size;
} Arena;

// Zeroed memory, aligned for pointers and doubles.
__attribute__((returns_nonnull)) void *arena_alloc(Arena *arena, size_t size);
void arena_free(Arena *arena);
