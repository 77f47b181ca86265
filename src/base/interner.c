#include "base/interner.h"

#include <xxhash.h>

#include "base/text.h"

uint64_t hash_slice(Slice bytes) {
    return XXH3_64bits(bytes.data, bytes.length);
}

uint64_t hash_combine(uint64_t hash, uint64_t value) {
    return XXH3_64bits_withSeed(&value, sizeof value, hash);
}

// The slot that holds `key`, or the empty one where it belongs.
static InternerSlot *probe(const Interner *interner, Slice key, uint32_t hash) {
    for (size_t at = hash;; at++) {
        InternerSlot *slot = &interner->slots[at & (interner->slot_count - 1)];
        if (!slot->id_plus_one)
            return slot;
        if (slot->hash != hash)
            continue;
        Slice held = interner->keys.items[slot->id_plus_one - 1];
        if (held.length == key.length &&
            (!key.length || memcmp(held.data, key.data, key.length) == 0))
            return slot;
    }
}

static void grow(Interner *interner) {
    AUTO_FREE InternerSlot *old = interner->slots;
    size_t old_count = interner->slot_count;
    interner->slot_count = old_count ? old_count * 2 : 64;
    interner->slots = alloc_zeroed(interner->slot_count, sizeof *old);
    for (size_t i = 0; i < old_count; i++) {
        if (old[i].id_plus_one)
            *probe(interner, interner->keys.items[old[i].id_plus_one - 1], old[i].hash) = old[i];
    }
}

uint32_t interner_add(Interner *interner, Slice key) {
    if (interner->keys.count * 2 >= interner->slot_count)
        grow(interner);
    uint32_t hash = (uint32_t)hash_slice(key);
    InternerSlot *slot = probe(interner, key, hash);
    if (!slot->id_plus_one) {
        char *copy = arena_alloc(&interner->arena, key.length + 1);
        if (key.length)
            memcpy(copy, key.data, key.length);
        ARRAY_PUSH(interner->keys, (Slice){copy, key.length});
        *slot = (InternerSlot){hash, (uint32_t)interner->keys.count};
    }
    return slot->id_plus_one - 1;
}

uint32_t interner_find(const Interner *interner, Slice key) {
    if (!interner->slot_count)
        return NOT_INTERNED;
    return probe(interner, key, (uint32_t)hash_slice(key))->id_plus_one - 1;
}

const char *interner_printable(Interner *interner, Slice text) {
    uint32_t id = interner_find(interner, text);
    if (id == NOT_INTERNED) {
        AutoText printable = {0};
        text_append_printable(&printable, text);
        id = interner_add(interner, text_slice(&printable));
    }
    return interner_key(interner, id);
}

void interner_free(Interner *interner) {
    FREE_ALL(interner->keys.items, interner->slots);
    arena_free(&interner->arena);
    *interner = (Interner){0};
}
