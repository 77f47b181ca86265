#include "profile/keys.h"

#include "infer/roles.h"
#include "profile/profile.h"
#include "profile/reorders.h"

static const Profile *profile_of(const Bin *bin) {
    return bin->part->structure->profile;
}

const Pattern *bin_pattern(const Bin *bin) {
    int pattern = bin->part->segment.pattern;
    return pattern == NO_PATTERN ? NULL : &bin->part->structure->patterns.items[pattern];
}

const Module *bin_module(const Bin *bin) {
    return bin->span ? spans_module_of(&profile_of(bin)->trace->spans, bin->span) : NULL;
}

int32_t bin_stack(const Bin *bin) {
    return bin->layer == NO_LAYER ? NO_STACK
                                  : (int32_t)bin_pattern(bin)->outline->layers.items[bin->layer];
}

Phase bin_run_phase(const Bin *bin) {
    const Segment *segment = &bin->part->segment;
    return segment->phase == PHASE_PREFILL && !segment->measured ? PHASE_WARM_UP : segment->phase;
}

static bool is_tile(const Bin *bin) {
    return bin->op && profile_of(bin)->signatures[bin->op->id].is_tile;
}

// Equal for an op's calls at any batch size and length, and for all of attention's tiles.
static uintptr_t bin_signature(const Bin *bin) {
    uint32_t hash = bin->op ? profile_of(bin)->signatures[bin->op->id].hash : 0;
    return !bin->op ? 0 : is_tile(bin) ? 2 : hash ? hash : (uintptr_t)bin->op->kind;
}

const char *bin_name(const Bin *bin) {
    return !bin->op       ? bin->function ? bin->function->name : NULL
           : is_tile(bin) ? profile_text(profile_of(bin), "%s tiles", bin->op->kind)
                          : profile_text(profile_of(bin), "%s", op_brief_label(bin->op).text);
}

// A page fault is the OS's work, whichever library took it.
const char *bin_library(const Bin *bin) {
    return bin->op                                              ? source_name(bin->op->source)
           : bin->function && bin->function->mode != MODE_FAULT ? bin->function->library
                                                                : NULL;
}

Evidence bin_evidence(const Bin *bin) {
    return bin->op                                                            ? FROM_LOG
           : !bin->function || bin->function->kind.wall_class == WALL_UNKNOWN ? FROM_NOWHERE
           : mode_is_off_cpu(bin->function->mode)                             ? FROM_OFF_CPU
                                                                              : FROM_SAMPLES;
}

// A position is named by its role where it has one, since that survives added and removed ops.
static const char *bin_position(const Bin *bin) {
    const Outline *outline = bin->slot == NO_SLOT ? NULL : bin_pattern(bin)->outline;
    const Slot *slot = outline ? &outline->slots.items[bin->slot] : NULL;
    if (!slot || slot->stack == NO_STACK)
        return profile_text(profile_of(bin), "outside the layers");
    size_t position = (size_t)bin->slot - outline->stacks.items[slot->stack].first_slot;
    return profile_text(profile_of(bin), "%s%s",
                        outline->stacks.count > 1 ? FORMATTED("stack %d ", slot->stack) : "",
                        slot->role ? role_label(slot).text : FORMATTED("position %zu", position));
}

static const char *bin_process_name(const Bin *bin) {
    return profile_text(profile_of(bin), "%s",
                        process_label(bin->part->segment.thread->process).text);
}

static const char *bin_thread_name(const Bin *bin) {
    return profile_text(profile_of(bin), "%s", thread_label(bin->part->segment.thread).text);
}

#define TEXT_CASE(id, name, rank, help, value)                                                     \
    case KEY_##id:                                                                                 \
        return (value);
#define VALUE_CASE(id, value)                                                                      \
    case KEY_##id:                                                                                 \
        return (uintptr_t)(value);

const char *key_text(const Bin *bin, Key key) {
    switch (key) {
        OP_KEYS(TEXT_CASE)
        PLACE_KEYS(TEXT_CASE)
    default:
        return "";
    }
}

uintptr_t key_value(const Bin *bin, Key key) {
    switch (key) {
        INNER_KEYS(VALUE_CASE)
    default:
        return (uintptr_t)key_text(bin, key);
    }
}

Slice key_name(Key key) {
    return slice_word_at(KEY_NAMES, key);
}

bool key_list_has(const KeyList *list, Key key) {
    for (size_t i = 0; i < list->count; i++) {
        if (list->keys[i] == key)
            return true;
    }
    return false;
}

bool key_list_has_places(const KeyList *list) {
    bool found = false;
    for (size_t key = OP_KEY_COUNT; key < KEY_COUNT; key++)
        found |= key_list_has(list, (Key)key);
    return found;
}
