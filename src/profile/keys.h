// The keys to group by. A row of one of these lists is all that a key needs.
#pragma once

#include "profile/bins.h"

// A row has the key's id, its name, how long a narrowing table keeps its column (0 to 9), its
// meaning, and its value for a `bin`. Equal values of one key are the same pointer.

// What an op's own line says.
#define OP_KEYS(KEY)                                                                               \
    KEY(KIND, "kind", 9, "the primitive, BLAS routine or graph partition", bin->op->kind)          \
    KEY(ALG, "alg", 0, "its algorithm, such as gelu_erf", bin->op->alg)                            \
    KEY(CLASS, "class", 0, "its family: matmul, convolution, norm, ...",                           \
        class_name(bin->wall_class))                                                               \
    KEY(IMPL, "impl", 7, "the kernel that ran", bin->op->impl)                                     \
    KEY(DTYPE, "dtype", 4, "data types of source, weights and result", bin->op->tensors->types)    \
    KEY(LAYOUT, "layout", 2, "their memory layouts", bin->op->tensors->layouts)                    \
    KEY(SHAPE, "shape", 9, "the problem's sizes", bin->op->shape)                                  \
    KEY(PROP, "prop", 0, "forward or backward", bin->op->prop)                                     \
    KEY(ATTRS, "attrs", 0, "post-ops, scales and other attributes", bin->op->attrs)                \
    KEY(AUX, "aux", 0, "the line's auxiliary field", bin->op->aux)                                 \
    KEY(ENGINE, "engine", 0, "cpu or gpu", bin->op->engine)                                        \
    KEY(SOURCE, "source", 0, "who timed it: onednn, mkl, openblas, module, ...",                   \
        source_name(bin->op->source))                                                              \
    KEY(REORDER, "reorder", 0, "what a reorder is for", reorder_purpose_name(bin->purpose))

// Where a call was made. A row of ops has these only when it is grouped by them.
#define PLACE_KEYS(KEY)                                                                            \
    KEY(MODULE, "module", 0, "with --by module: the span that made the calls",                     \
        bin->span ? bin_module(bin)->label : "")                                                   \
    KEY(POSITION, "position", 0, "with --by position: their place within a layer",                 \
        bin_position(bin))                                                                         \
    KEY(PATTERN, "pattern", 0, "with --by pattern: their kind of pass",                            \
        bin_pattern(bin) ? bin_pattern(bin)->name : "")                                            \
    KEY(PHASE, "phase", 0, "with --by phase: set-up, warm-up, prefill, ...",                       \
        phase_name(bin->part->structure, bin->part->segment.pattern, bin->part->segment.phase))    \
    KEY(PROCESS, "process", 0, "with --by process: the process that made the calls",               \
        bin_process_name(bin))                                                                     \
    KEY(THREAD, "thread", 0, "with --by thread: their thread, with its OpenMP team",               \
        bin_thread_name(bin))

// For the analyses. These values are no text.
#define INNER_KEYS(KEY)                                                                            \
    KEY(OP, bin->op)                                                                               \
    KEY(SIGNATURE, bin_signature(bin))                                                             \
    KEY(NAME, bin_name(bin))                                                                       \
    KEY(LIBRARY, bin_library(bin))                                                                 \
    KEY(PRODUCT, bin->function ? bin->function->kind.product : NULL)                               \
    KEY(EVIDENCE, bin_evidence(bin))                                                               \
    KEY(WALL_CLASS, bin->wall_class)                                                               \
    KEY(WORKER, bin->part->segment.thread->process)                                                \
    KEY(PART, bin->part)                                                                           \
    KEY(SHARE_OF_RUN,                                                                              \
        bin->part->segment.measured ? (uintptr_t)bin_pattern(bin) : bin_run_phase(bin))            \
    KEY(KIND_OF_PASS, bin->part->segment.measured ? bin_pattern(bin)->kind : 0)                    \
    KEY(STEADY, bin->part->segment.steady)                                                         \
    KEY(STACK, bin_stack(bin))                                                                     \
    KEY(LAYER, bin->layer)                                                                         \
    KEY(SLOT, bin->slot)                                                                           \
    KEY(TREE_NODE, bin->span ? bin->span->module : NO_MODULE)                                      \
    KEY(PLACE, bin->span ? (uintptr_t)bin->span->name : (uintptr_t)bin->slot)                      \
    KEY(NEXT_SPAN, bin->next_span ? bin->next_span->name : NULL)

#define KEY_ID(id, ...) KEY_##id,
#define KEY_WORD(id, name, ...) " " name

typedef enum { OP_KEYS(KEY_ID) PLACE_KEYS(KEY_ID) INNER_KEYS(KEY_ID) } Key;

// Of the keys that have a name. Those of an op come first.
#define OP_KEY_COUNT COUNT_OF(((Key[]){OP_KEYS(KEY_ID)}))
#define KEY_COUNT (OP_KEY_COUNT + COUNT_OF(((Key[]){PLACE_KEYS(KEY_ID)})))

#define KEY_NAMES (&(OP_KEYS(KEY_WORD) PLACE_KEYS(KEY_WORD))[1])

// In the order given.
typedef struct {
    Key keys[KEY_COUNT];
    size_t count;
} KeyList;

#define BY(...) (&(KeyList){{__VA_ARGS__}, sizeof((Key[]){__VA_ARGS__}) / sizeof(Key)})

uintptr_t key_value(const Bin *bin, Key key);

// Of the keys that have a name. Those of an op need a bin that has one.
const char *key_text(const Bin *bin, Key key);
Slice key_name(Key key);

bool key_list_has(const KeyList *list, Key key);
bool key_list_has_places(const KeyList *list);

// Where a bin's time is known from.
typedef enum { FROM_LOG, FROM_SAMPLES, FROM_OFF_CPU, FROM_NOWHERE } Evidence;
Evidence bin_evidence(const Bin *bin);

// Its op or function for people, and that function's file or op's source. Either can be NULL.
const char *bin_name(const Bin *bin);
const char *bin_library(const Bin *bin);

// Its phase, where a prefill that is not measured counts as warm-up.
Phase bin_run_phase(const Bin *bin);

// These are NULL, or NO_STACK, where it has none.
const struct Pattern *bin_pattern(const Bin *bin);
const Module *bin_module(const Bin *bin);
int32_t bin_stack(const Bin *bin);
