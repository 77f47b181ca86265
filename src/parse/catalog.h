// The distinct ops of a log. A descriptor is typed once, when it is first seen.
#pragma once

#include "base/interner.h"
#include "base/text.h"
#include "parse/op.h"

// The fields of a descriptor, as the log has them. Any may be empty.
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
} Descriptor;

// A zeroed Catalog with its `limit` set is ready.
typedef struct {
    size_t limit;
    ARRAY(const Op *) ops; // by id
    Interner identities;
    Interner strings;
    Interner tensor_fields;
    ARRAY(const Tensors *) tensors; // by id in tensor_fields
    Text scratch;
} Catalog;

// NULL when a new op would pass the limit.
const Op *catalog_intern(Catalog *catalog, const Descriptor *descriptor);
void catalog_free(Catalog *catalog);

bool kind_is_known(Slice name);
