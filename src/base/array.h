// Growable arrays. A zeroed array is empty and ready; free(array.items) releases it.
#pragma once

#include <stdlib.h>

#include "base/alloc.h"

#define ARRAY(type)                                                                                \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count;                                                                              \
        size_t capacity;                                                                           \
    }

#define ARRAY_PUSH(array, ...)                                                                     \
    ((array).items = (array).count < (array).capacity && (array).items                             \
                         ? (array).items                                                           \
                         : array_reserve((array).items, &(array).capacity, (array).count + 1,      \
                                         sizeof *(array).items),                                   \
     (array).items[(array).count] = (__VA_ARGS__), (void)(array).count++)

// Grows the array to at least `wanted` items. The new ones are zeroed.
#define ARRAY_EXTEND(array, wanted)                                                                \
    ((array).items = array_extend((array).items, &(array).count, &(array).capacity, (wanted),      \
                                  sizeof *(array).items))

// An empty array's items may be NULL, to which C allows adding nothing, not even 0.
#define ARRAY_FROM(array, index) ((index) ? (array).items + (index) : (array).items)
#define ARRAY_END(array) ARRAY_FROM(array, (array).count)

// Points `item` at each item in turn. The array must not grow meanwhile.
#define FOR_EACH(item, array)                                                                      \
    for (__typeof__(*(array).items) *(item) = (array).items; (item) != ARRAY_END(array); (item)++)

// The same for an array of pointers, none NULL: `item` is each of them.
#define FOR_EACH_POINTER(item, array)                                                              \
    for (__typeof__(*(array).items) *item##_at = (array).items, (item);                            \
         item##_at != ARRAY_END(array) && ((item) = *item##_at); item##_at++)

// Gives a copied array items of its own.
#define ARRAY_UNSHARE(array)                                                                       \
    ((array).items =                                                                               \
         alloc_copy((array).items, (array).capacity = (array).count, sizeof *(array).items))

#define ARRAY_SORT(array, compare)                                                                 \
    array_sort((array).items, (array).count, sizeof *(array).items, (compare))

// -1, 0 or 1, for comparison functions.
#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

__attribute__((returns_nonnull)) void *array_reserve(void *items, size_t *capacity, size_t wanted,
                                                     size_t size);
__attribute__((returns_nonnull)) void *array_extend(void *items, size_t *count, size_t *capacity,
                                                    size_t wanted, size_t size);
void array_sort(void *items, size_t count, size_t size, int (*compare)(const void *, const void *));
