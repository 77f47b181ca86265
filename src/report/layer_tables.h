// The tables of a stream's structure. Each borrows its listing, which the caller frees.
#pragma once

#include "profile/profile.h"
#include "report/table.h"

typedef enum { PART_OUTSIDE, PART_STACK, PART_LAYER, PART_SLOT } PartType;

// A row: a stretch of the pass, or one place in it.
typedef struct {
    PartType type;
    const Structure *structure;
    const Pattern *pattern;
    int32_t stack; // that it is, or is in
    size_t first;  // a layer's number, or a slot
    size_t count;  // of slots; for a single one, its position in the listing
} PassPart;

typedef struct {
    ARRAY(PassPart) parts;
} PartListing;

// Adds the pass as a tree: prologue, stacks, epilogue. Layers that stand out are always listed, and
// the others only if the pass has at most `most_layers`.
void list_parts(PartListing *listing, const Structure *structure, const Pattern *pattern,
                size_t most_layers);
Table parts_table(const PartListing *listing, bool for_people);

// The `most` costliest places of one layer of `stack`, or of those outside the layers, in their
// order. Returns how many are left out.
size_t list_slots(PartListing *listing, const Structure *structure, const Pattern *pattern,
                  int32_t stack, size_t most);
Table slots_table(const PartListing *listing);

Table patterns_table(const Structure *structure);
Table latency_table(const Structure *structure); // the same, for people
Table passes_table(const Structure *structure);
