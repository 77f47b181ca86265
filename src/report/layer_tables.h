// The tables of a stream's structure. Each borrows its listing, which the caller frees.
#pragma once

#include "analysis/layers/structure.h"
#include "report/table.h"

typedef enum { PART_OUTSIDE, PART_STACK, PART_LAYER, PART_SLOT } PartType;

// A row: a stretch of the pass, or one place in it.
typedef struct {
    PartType type;
    const Structure *structure;
    const Stack *stack; // that it is, or is in; NULL outside the layers
    size_t first;       // a layer's number, or a slot
    size_t count;       // of slots
} Part;

typedef struct {
    ARRAY(Part) parts;
} PartListing;

// The pass as a tree: prologue, stacks with up to `most_layers` of their layers, epilogue.
void list_parts(PartListing *listing, const Structure *structure, size_t most_layers);
Table parts_table(const PartListing *listing, bool for_people);

// The places of one layer of `stack`; or, when that is NULL, those outside the layers.
void list_slots(PartListing *listing, const Structure *structure, const Stack *stack);
Table slots_table(const PartListing *listing);

Table passes_table(const Structure *structure);
