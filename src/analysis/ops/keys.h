// The keys that ops are grouped by.
#pragma once

#include "base/error.h"
#include "base/text.h"
#include "parse/op.h"

// A key's id, its name, how long a narrowing table keeps it (0 to 9), and its meaning.
#define OP_KEYS(KEY)                                                                               \
    KEY(KIND, "kind", 9, "the primitive, MKL routine or graph partition")                          \
    KEY(ALG, "alg", 0, "its algorithm, such as gelu_erf")                                          \
    KEY(CLASS, "class", 0, "its family: matmul, convolution, norm, ...")                           \
    KEY(IMPL, "impl", 7, "the kernel that ran")                                                    \
    KEY(DTYPE, "dtype", 4, "data types of source, weights and result")                             \
    KEY(LAYOUT, "layout", 2, "their memory layouts")                                               \
    KEY(SHAPE, "shape", 9, "the problem's sizes")                                                  \
    KEY(PROP, "prop", 0, "forward or backward")                                                    \
    KEY(ATTRS, "attrs", 0, "post-ops, scales and other attributes")                                \
    KEY(AUX, "aux", 0, "the line's auxiliary field")                                               \
    KEY(ENGINE, "engine", 0, "cpu or gpu")                                                         \
    KEY(SOURCE, "source", 0, "onednn, mkl or zendnn")                                              \
    KEY(REORDER, "reorder", 0, "what a reorder is for")

#define KEY_ID(id, name, rank, help) KEY_##id,
#define KEY_WORD(id, name, rank, help) name " "

typedef enum {
    OP_KEYS(KEY_ID) KEY_COUNT,
    // These are a call's, not an op's.
    KEY_MODULE = KEY_COUNT,
    KEY_POSITION, // within the layer; only diff has it
    CALL_KEY_COUNT,
} Key;

#define KEY_NAMES OP_KEYS(KEY_WORD) "module"

// In the order given.
typedef struct {
    Key keys[CALL_KEY_COUNT];
    size_t count;
} KeyList;

// `purpose` is the op's ReorderPurpose. Equal values of one key are the same pointer.
const char *key_value(const Op *op, uint8_t purpose, Key key);

Slice key_name(Key key);
bool key_list_has(const KeyList *list, Key key);
