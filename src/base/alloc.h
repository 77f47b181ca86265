// Allocation that never returns NULL: running out of memory ends in the failure handler.
#pragma once

#include <stddef.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

// Before a local variable: passes its address to `release` when its block ends.
#define AUTO(release) __attribute__((cleanup(release)))

// For AUTO: frees what a pointer variable points to, or the items of an ARRAY, which come first.
void pointer_free(void *variable);
#define array_free pointer_free

// The handler must not return. The default one aborts.
void alloc_set_failure_handler(void (*handler)(void));

// Passes on what a library allocated, or fails when that is NULL.
__attribute__((returns_nonnull)) void *alloc_checked(void *memory);

__attribute__((returns_nonnull)) void *alloc_zeroed(size_t count, size_t size);
__attribute__((returns_nonnull)) void *alloc_resize(void *memory, size_t count, size_t size);
__attribute__((returns_nonnull)) void *alloc_copy(const void *items, size_t count, size_t size);
