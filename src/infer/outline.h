// The outline of a pattern: the places that its passes have, and the layers that these form.
// It is all that measuring knows of a pattern, whoever found it.
#pragma once

#include "infer/step.h"

enum { NO_LAYER = -1, NO_SLOT = -1, NO_STACK = -1, MAX_LAYERS_HINT = 4096 };

// What says where passes begin and end.
typedef enum {
    BASIS_NONE,        // nothing repeats, and the "pass" is the whole stream
    BASIS_LAYERS_ONLY, // passes are unknown, and the "pass" is the unit that repeats
    BASIS_REPETITION,
    BASIS_ADDRESSES,
    BASIS_LENGTHS,
    BASIS_SINGLE, // the stream is one pass
    BASIS_HINT,
    BASIS_MARKERS,
    BASIS_SPANS,
} Basis;

typedef enum {
    PURPOSE_ANY,
    PURPOSE_PREFILL,
    PURPOSE_DECODE,
    PURPOSE_ENCODER,
    PURPOSE_TRAINING
} Purpose;

// A row has the id and the name.
#define ROLES(ROLE)                                                                                \
    ROLE(NONE, "")                                                                                 \
    ROLE(STEM, "stem")                                                                             \
    ROLE(NORM, "norm")                                                                             \
    ROLE(ACTIVATION, "activation")                                                                 \
    ROLE(Q, "Q")                                                                                   \
    ROLE(K, "K")                                                                                   \
    ROLE(V, "V")                                                                                   \
    ROLE(QKV, "QKV")                                                                               \
    ROLE(ATTENTION, "attention")                                                                   \
    ROLE(SCORES, "attention scores")                                                               \
    ROLE(SOFTMAX, "attention softmax")                                                             \
    ROLE(VALUES, "attention values")                                                               \
    ROLE(OUTPUT, "output projection")                                                              \
    ROLE(GATE, "FFN gate")                                                                         \
    ROLE(UP, "FFN up")                                                                             \
    ROLE(GATE_AND_UP, "FFN gate and up")                                                           \
    ROLE(DOWN, "FFN down")                                                                         \
    ROLE(ROUTER, "router")                                                                         \
    ROLE(EXPERTS, "experts")                                                                       \
    ROLE(LOGITS, "logits")

#define ROLE_ID(id, name) ROLE_##id,
typedef enum { ROLES(ROLE_ID) } Role;

// A place that all the layers of a stack have, or one outside the layers.
typedef struct {
    StepType type;
    Role role;
    bool cross; // part of a decoder's second attention, over the encoder's output
    int32_t stack;
} Slot;

// The layers of one kind. Those of other stacks can come between them.
typedef struct {
    size_t first_slot;
    size_t length;
    size_t first_layer;
    size_t layers;
    const char *name; // of its layers' module, or NULL
} Stack;

typedef struct {
    Basis basis;
    Purpose purpose;
    const char *name;   // that the program gave, or NULL
    uint32_t signature; // equal for patterns that contain the same
    bool transformer;
    bool start_guessed; // nothing shows where within the cycle a pass begins
    ARRAY(Slot) slots;  // in order of their first use
    ARRAY(Stack) stacks;
    ARRAY(uint32_t) layers; // the stack of each
} Outline;

static inline void outline_free(Outline *outline) {
    FREE_ALL(outline->slots.items, outline->stacks.items, outline->layers.items);
}

static inline bool basis_knows_passes(Basis basis) {
    return basis != BASIS_NONE && basis != BASIS_LAYERS_ONLY;
}
