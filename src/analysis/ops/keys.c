#include "analysis/ops/keys.h"

#include "analysis/ops/reorders.h"

const char *key_value(const Op *op, uint8_t purpose, Key key) {
    switch (key) {
    case KEY_KIND:
        return op->kind;
    case KEY_ALG:
        return op->alg;
    case KEY_CLASS:
        return class_name(op->op_class);
    case KEY_IMPL:
        return op->impl;
    case KEY_DTYPE:
        return op->tensors->types;
    case KEY_LAYOUT:
        return op->tensors->layouts;
    case KEY_SHAPE:
        return op->shape;
    case KEY_PROP:
        return op->prop;
    case KEY_ATTRS:
        return op->attrs;
    case KEY_AUX:
        return op->aux;
    case KEY_ENGINE:
        return op->engine;
    case KEY_SOURCE:
        return source_name(op->source);
    case KEY_REORDER:
        return reorder_purpose_name(purpose);
    case KEY_MODULE:
    case KEY_POSITION:
    case CALL_KEY_COUNT:
        break;
    }
    return "";
}

Slice key_name(Key key) {
    return slice_word_at(KEY_NAMES " position", key);
}

bool key_list_has(const KeyList *list, Key key) {
    for (size_t i = 0; i < list->count; i++) {
        if (list->keys[i] == key)
            return true;
    }
    return false;
}
