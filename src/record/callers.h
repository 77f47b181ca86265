// Finds on a copy of a thread's stack what a sample or a wait was for. Nothing is unwound, so words
// that earlier calls left behind must be told from those of the calls that are running.
#pragma once

#include "record/symbols.h"

enum { STACK_WORDS = 128 };

// A zeroed Callers with its symbols set is ready.
typedef struct {
    Symbols *symbols;
    uint32_t votes[STACK_WORDS]; // for where the interpreter's frame ends
} Callers;

// Each returns a location, or GENERATED_CODE.

// The nearest function with a name. `callee` is what was sampled.
uint32_t callers_find_named(const Callers *callers, const PerfEvent *sample, Location callee);

// The kernel of torch.compile that called a mathematical function.
uint32_t callers_find_compiled(const Callers *callers, const PerfEvent *sample, Location callee);

uint32_t callers_find_python(Callers *callers, const PerfEvent *sample, Location callee);

// Takes the stack up to the next function that is not the C or C++ library's, or ours.
uint32_t callers_take_next(const Callers *callers, uint32_t process, Slice *stack);

static inline bool location_is_libc(Location place) {
    return slice_starts_one_of(slice_of(place.library), "libc. libc-");
}
