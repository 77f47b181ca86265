#include "record/callers.h"

enum { WORD = sizeof(uint64_t), NEAREST_CALLERS = 3 };

static uint64_t take_word(Slice *stack) {
    uint64_t word;
    memcpy(&word, stack->data, sizeof word);
    *stack = slice_after(*stack, sizeof word);
    return word;
}

static uint32_t take_caller(Symbols *symbols, uint32_t process, Slice *stack, Location *place) {
    uint32_t location = symbols_locate_caller(symbols, process, take_word(stack));
    *place = symbols_location(symbols, location);
    return location;
}

// The C library calls no generated code, so under that its addresses are left over.
uint32_t callers_find_named(Symbols *symbols, const PerfEvent *sample, Location callee) {
    Location place;
    for (Slice stack = sample->bytes; stack.length >= WORD;) {
        uint32_t location = take_caller(symbols, sample->process, &stack, &place);
        if (*place.name && (*callee.library || !location_is_libc(place)))
            return location;
    }
    return GENERATED_CODE;
}

static bool is_mathematical(Location place) {
    return slice_starts_one_of(slice_of(place.library), "libm. libm- libmvec libsleef") ||
           string_starts(place.name, "Sleef_");
}

uint32_t callers_find_compiled(Symbols *symbols, const PerfEvent *sample, Location callee) {
    Location place;
    Slice stack = sample->bytes;
    for (size_t others = 0;
         is_mathematical(callee) && stack.length >= WORD && others < NEAREST_CALLERS;) {
        uint32_t location = take_caller(symbols, sample->process, &stack, &place);
        if (place.kind == COMPILED_BY_TORCH)
            return location;
        others += location && !is_mathematical(place);
    }
    return GENERATED_CODE;
}

// Some compilers make the loop of functions that jump to each other.
static bool is_interpreter_loop(Location place) {
    return slice_starts_one_of(slice_of(place.name), "_PyEval_EvalFrameDefault _TAIL_CALL_");
}

// The stack is littered with the addresses of earlier instructions, so it is unwound.
uint32_t callers_find_python(Symbols *symbols, const PerfEvent *sample) {
    PerfEvent caller = *sample;
    while (!is_interpreter_loop(
        symbols_location(symbols, symbols_locate(symbols, caller.process, caller.address)))) {
        if (!symbols_unwind(symbols, &caller))
            return GENERATED_CODE;
    }
    return symbols_locate_python(symbols, &caller);
}

uint32_t callers_take_next(Symbols *symbols, uint32_t process, Slice *stack) {
    for (Location place; stack->length >= WORD;) {
        uint32_t location = take_caller(symbols, process, stack, &place);
        if (location && !location_is_libc(place) &&
            !slice_starts_one_of(slice_of(place.library), "libstdc++ libc++ libpthread libdnnlens"))
            return location;
    }
    return GENERATED_CODE;
}
