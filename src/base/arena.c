#include "base/arena.h"

#include <stdlib.h>

#include "base/alloc.h"

enum { BLOCK_SIZE = 32 * 1024, ALIGNMENT = 8 };

struct ArenaBlock {
    ArenaBlock *older;
    _Alignas(ALIGNMENT) char bytes[];
};

void *arena_alloc(Arena *arena, size_t size) {
    size = (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    if (!arena->newest || arena->used + size > arena->size) {
        size_t block_size = size > BLOCK_SIZE ? size : BLOCK_SIZE;
        ArenaBlock *block = alloc_zeroed(1, sizeof *block + block_size);
        block->older = arena->newest;
        *arena = (Arena){.newest = block, .size = block_size};
    }
    arena->used += size;
    return arena->newest->bytes + arena->used - size;
}

void arena_free(Arena *arena) {
    while (arena->newest) {
        ArenaBlock *older = arena->newest->older;
        free(arena->newest);
        arena->newest = older;
    }
    *arena = (Arena){0};
}
