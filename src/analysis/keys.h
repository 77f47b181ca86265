// The keys that ops are grouped by.
#pragma once

#include "base/error.h"
#include "base/text.h"
#include "parse/op.h"

typedef enum {
    KEY_KIND,
    KEY_ALG,
    KEY_CLASS,
    KEY_IMPL,
    KEY_DTYPE,
    KEY_LAYOUT,
    KEY_SHAPE,
    KEY_PROP,
    KEY_ATTRS,
    KEY_AUX,
    KEY_ENGINE,
    KEY_SOURCE,
    KEY_REORDER,
    KEY_COUNT,
    // These are a call's, not an op's.
    KEY_MODULE = KEY_COUNT,
    KEY_POSITION, // within the layer; only diff has it
    CALL_KEY_COUNT,
} Key;

#define KEY_NAMES                                                                                  \
    "kind alg class impl dtype layout shape prop attrs aux engine source reorder module"

// In the order given.
typedef struct {
    Key keys[CALL_KEY_COUNT];
    size_t count;
} KeyList;

// `purpose` is the op's ReorderPurpose. Equal values of one key are the same pointer.
const char *key_value(const Op *op, uint8_t purpose, Key key);

Slice key_name(Key key);
bool key_list_has(const KeyList *list, Key key);
