#include "record/callers.h"

enum { WORD = sizeof(uint64_t), NEAREST_CALLERS = 3 };

static uint64_t take_word(Slice *stack) {
    uint64_t word;
    memcpy(&word, stack->data, sizeof word);
    *stack = slice_after(*stack, sizeof word);
    return word;
}

static uint32_t take_caller(const Callers *callers, uint32_t process, Slice *stack,
                            Location *place) {
    uint32_t location = symbols_locate_caller(callers->symbols, process, take_word(stack));
    *place = symbols_location(callers->symbols, location);
    return location;
}

// The C library calls no generated code, so under that its addresses are left over.
uint32_t callers_find_named(const Callers *callers, const PerfEvent *sample, Location callee) {
    Location place;
    for (Slice stack = sample->bytes; stack.length >= WORD;) {
        uint32_t location = take_caller(callers, sample->process, &stack, &place);
        if (*place.name && !location_is_python(place) &&
            (*callee.library || !location_is_libc(place)))
            return location;
    }
    return GENERATED_CODE;
}

static bool is_mathematical(Location place) {
    return slice_starts_one_of(slice_of(place.library), "libm. libm- libmvec libsleef") ||
           string_starts(place.name, "Sleef_");
}

uint32_t callers_find_compiled(const Callers *callers, const PerfEvent *sample, Location callee) {
    Location place;
    Slice stack = sample->bytes;
    for (size_t others = 0;
         is_mathematical(callee) && stack.length >= WORD && others < NEAREST_CALLERS;) {
        uint32_t location = take_caller(callers, sample->process, &stack, &place);
        if (place.kind == COMPILED_BY_TORCH)
            return location;
        others += location && !is_mathematical(place);
    }
    return GENERATED_CODE;
}

static bool is_interpreter_loop(Location place) {
    return string_starts(place.name, "_PyEval_EvalFrameDefault");
}

// Python runs each function through a trampoline of its own, which calls the interpreter's loop.
// The way back to it is at the end of the loop's frame: the first place that always has a
// trampoline.
uint32_t callers_find_python(Callers *callers, const PerfEvent *sample, Location callee) {
    Slice stack = sample->bytes;
    Location place = callee;
    while (!is_interpreter_loop(place) && stack.length >= WORD)
        take_caller(callers, sample->process, &stack, &place);
    bool has_loop = is_interpreter_loop(place);
    uint32_t found[STACK_WORDS] = {0};
    size_t end = 0;
    stack = has_loop ? stack : sample->bytes;
    for (size_t at = 0; at < STACK_WORDS && stack.length >= WORD; at++) {
        found[at] = symbols_locate_python(callers->symbols, sample->process, take_word(&stack));
        if (found[at] && !has_loop)
            return found[at];
        callers->votes[at] += found[at] && is_interpreter_loop(callee);
    }
    for (size_t at = 1; at < STACK_WORDS; at++)
        end = callers->votes[at] > callers->votes[end] + callers->votes[end] / 16 ? at : end;
    return found[end];
}

uint32_t callers_take_next(const Callers *callers, uint32_t process, Slice *stack) {
    for (Location place; stack->length >= WORD;) {
        uint32_t location = take_caller(callers, process, stack, &place);
        if (location && !location_is_libc(place) && !location_is_python(place) &&
            !slice_starts_one_of(slice_of(place.library), "libstdc++ libc++ libpthread libdnnlens"))
            return location;
    }
    return GENERATED_CODE;
}
