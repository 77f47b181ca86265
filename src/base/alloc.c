#include "base/alloc.h"

#include <stdlib.h>
#include <string.h>

static void (*failure_handler)(void) = abort;

void alloc_set_failure_handler(void (*handler)(void)) {
    failure_handler = handler;
}

void *alloc_checked(void *memory) {
    if (!memory) {
        failure_handler();
        abort();
    }
    return memory;
}

void *alloc_zeroed(size_t count, size_t size) {
    return alloc_checked(calloc(count ? count : 1, size));
}

void *alloc_resize(void *memory, size_t count, size_t size) {
    return alloc_checked(reallocarray(memory, count ? count : 1, size));
}

void *alloc_copy(const void *items, size_t count, size_t size) {
    void *copy = alloc_resize(NULL, count, size);
    return count ? memcpy(copy, items, count * size) : copy;
}

void pointer_free(void *variable) {
    void *memory = NULL;
    memcpy((void *)&memory, variable, sizeof memory);
    free(memory);
}

void free_each(void *const *blocks, size_t count) {
    for (size_t i = 0; i < count; i++)
        free(blocks[i]);
}
