// Allocation that never returns NULL: running out of memory ends in the failure handler.
#pragma once

#include <stddef.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

// Before a local variable: passes its address to `release` when its block ends.
#define AUTO(release) __attribute__((cleanup(release)))

// Likewise frees what a pointer points to, or the items of an ARRAY, alone or first in a struct.
#define AUTO_FREE AUTO(pointer_free)
void pointer_free(void *variable);

// Frees each argument in turn.
#define FREE_ALL(...) free_each((void *[]){__VA_ARGS__}, COUNT_OF(((void *[]){__VA_ARGS__})))
void free_each(void *const *blocks, size_t count);

// The handler must not return. The default one aborts.
void alloc_set_failure_handler(void (*handler)(void));

// Passes on what a library allocated, or fails when that is NULL.
__attribute__((returns_nonnull)) void *alloc_checked(void *memory);

__attribute__((returns_nonnull)) void *alloc_zeroed(size_t count, size_t size);
__attribute__((returns_nonnull)) void *alloc_resize(void *memory, size_t count, size_t size);
__attribute__((returns_nonnull)) void *alloc_copy(const void *items, size_t count, size_t size);
