// The rules by which passes and layers are inferred. tests/cli/test_rules.py has a log for each
// that goes wrong without it.
#pragma once

#include <stdbool.h>

#define INFER_RULES(RULE)                                                                          \
    RULE(OTHER_KERNEL) /* Calls of one problem in different kernels do not repeat each other */    \
    RULE(TILE_TWINS)   /* A product is attention's tile only if the log has its other half */      \
    RULE(TURNS_BACK)   /* A Linear layer and its twin on the same weights begin a backward pass */ \
    RULE(EXPERTS)      /* The blocks that a router chose are one step */                           \
    RULE(HEAD_IS_NO_ROUTER) /* A product that alone stands between runs of blocks is a head */     \
    RULE(ONE_TIME_STEPS)    /* First steps that never come again are set-up */                     \
    RULE(TOO_LARGE)         /* A unit with more distinct ops than any layer is a pass */           \
    RULE(STEM)              /* So is one that reads the model's input */                           \
    RULE(HOLDS_LAYERS)      /* So is one that is mostly a stack of layers */                       \
    RULE(OPEN_UNIT) /* So is the chief unit, if it does not end at the width at which it began */  \
    RULE(RECURS_BESIDE) /* A short unit can be a pass where other patterns are known */            \
    RULE(GROWING_KEYS)  /* The attention whose keys grow tells a decoder's steps */                \
    RULE(NEIGHBOURS)    /* Equal stretches of layers with a head between them are passes */        \
    RULE(OPENING)     /* What comes before a decoder's steps, with as many layers, is a prefill */ \
    RULE(IN_GAPS)     /* What recurs between another pattern's passes is a pattern */              \
    RULE(NO_MODEL)    /* Routines such as a factorization are no pass of a model */                \
    RULE(TRIVIAL_OP)  /* A run of one op that is no product is no stack of layers */               \
    RULE(LONE_BLOCKS) /* A transformer's block is a layer without an equal neighbour */            \
    RULE(MOVED_STEPS) /* A step in another place is no mismatch */                                 \
    RULE(FOREIGN_STEPS) /* Nor are a few steps that the pattern has nowhere */                     \
    RULE(CUT_STACK)     /* No pass begins or ends within a stack */                                \
    RULE(OWN_WEIGHTS)   /* Layers that all have weights of their own are one pass */               \
    RULE(TORN)          /* Passes are withdrawn if the length changes within one */                \
    RULE(MANY_DEPTHS)   /* They are if the same layers come in many depths */                      \
    RULE(ADDS_UP)       /* They are if the layers' times do not add up to the pass */

#define RULE_ID(name) RULE_##name,
typedef enum { INFER_RULES(RULE_ID) } InferRule;

// True, unless the variable DNNLENS_WITHOUT_RULE has its name.
bool rule_applies(InferRule rule);
