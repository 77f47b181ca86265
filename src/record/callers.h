// Finds on a copy of a thread's stack what a sample or a wait was for. Generated code cannot be
// unwound, so most of these scan the stack, and must tell words that earlier calls left behind from
// those of the calls that are running.
#pragma once

#include "record/symbols.h"

// Each returns a location, or GENERATED_CODE.

// The nearest function with a name. `callee` is what was sampled.
uint32_t callers_find_named(Symbols *symbols, const PerfEvent *sample, Location callee);

// The kernel of torch.compile that called a mathematical function.
uint32_t callers_find_compiled(Symbols *symbols, const PerfEvent *sample, Location callee);

// The Python function that the interpreter was running.
uint32_t callers_find_python(Symbols *symbols, const PerfEvent *sample);

// Takes the stack up to the next function that is not the C or C++ library's, or ours.
uint32_t callers_take_next(Symbols *symbols, uint32_t process, Slice *stack);

static inline bool location_is_libc(Location place) {
    return slice_starts_one_of(slice_of(place.library), "libc. libc-");
}
