// The distinct ops of a log. A descriptor is typed once, when it is first seen.
#pragma once

#include "base/text.h"
#include "parse/problem.h"
#include "parse/tensors.h"

// An op's fields, as a log has them or as values. Any may be empty.
typedef struct {
    Source source;
    OpKind op_kind; // KIND_UNKNOWN: look it up by name
    Slice engine;
    Slice kind;
    Slice impl;
    Slice prop;
    Slice tensors;
    Slice attrs;
    Slice aux;
    Slice shape;

    Operands operands; // in place of `tensors`
    Product product;   // in place of `shape`, when it has a batch
    Traits is;         // those that the text does not show
} Descriptor;

// A zeroed Catalog with its `limit` set is ready.
typedef struct {
    size_t limit;
    bool overflowed;       // an op was refused
    ARRAY(const Op *) ops; // by id
    Interner identities;
    Interner strings;
    Interner tensor_fields;
    ARRAY(const Tensors *) tensors; // by id in tensor_fields
    Text scratch;
} Catalog;

// NULL when a new op would pass the limit.
const Op *catalog_intern(Catalog *catalog, const Descriptor *descriptor);

// For an op that is in no log, to which the limit does not apply.
const Op *catalog_add(Catalog *catalog, const Descriptor *descriptor);

// The same for an op of a saved report, which names its source and its class.
const Op *catalog_restore(Catalog *catalog, Descriptor descriptor, const char *source,
                          const char *op_class);
void catalog_free(Catalog *catalog);

bool kind_is_known(Slice name);
