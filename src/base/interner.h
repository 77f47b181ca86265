// Numbers distinct keys 0, 1, 2, ... in order of arrival, so that a plain array serves as a map.
// Keys are copied, NUL-terminated and never move. A zeroed Interner is ready.
#pragma once

#include <stdint.h>

#include "base/arena.h"
#include "base/array.h"
#include "base/slice.h"

#define NOT_INTERNED UINT32_MAX

// The bytes of a variable as a key. A struct must have no padding.
#define KEY_OF(variable) ((Slice){(const char *)&(variable), sizeof(variable)})

typedef struct {
    uint32_t hash;
    uint32_t id_plus_one;
} InternerSlot;

typedef struct {
    ARRAY(Slice) keys;
    InternerSlot *slots;
    size_t slot_count;
    Arena arena;
} Interner;

uint32_t interner_add(Interner *interner, Slice key);
uint32_t interner_find(const Interner *interner, Slice key);
void interner_free(Interner *interner);

// The one copy of the printable form of foreign `text`.
const char *interner_printable(Interner *interner, Slice text);

static inline size_t interner_count(const Interner *interner) {
    return interner->keys.count;
}
static inline const char *interner_key(const Interner *interner, size_t id) {
    return interner->keys.items[id].data;
}

uint64_t hash_slice(Slice bytes);
uint64_t hash_combine(uint64_t hash, uint64_t value);
