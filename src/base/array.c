#include "base/array.h"

#include <string.h>

void *array_reserve(void *items, size_t *capacity, size_t wanted, size_t size) {
    if (items && wanted <= *capacity)
        return items;
    size_t doubled = *capacity ? *capacity * 2 : 4;
    *capacity = wanted > doubled ? wanted : doubled;
    return alloc_resize(items, *capacity, size);
}

void *array_extend(void *items, size_t *count, size_t *capacity, size_t wanted, size_t size) {
    char *bytes = array_reserve(items, capacity, wanted, size);
    if (wanted > *count) {
        memset(bytes + *count * size, 0, (wanted - *count) * size);
        *count = wanted;
    }
    return bytes;
}

void array_sort(void *items, size_t count, size_t size,
                int (*compare)(const void *, const void *)) {
    if (count > 1)
        qsort(items, count, size, compare);
}
