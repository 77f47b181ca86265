// The latest calls of a stream, which are not counted yet: a graph partition is logged after the
// primitives that it ran, and takes them back as its children. A zeroed Window is ready.
#pragma once

#include "trace/calls.h"

// The most calls that one partition can hold. A multiple of CALLS_PER_BLOCK, and a power of two.
enum { WINDOW_SIZE = 1 << 17 };

typedef struct {
    Call *calls; // a ring once it has grown to WINDOW_SIZE
    size_t capacity;
    uint64_t first;
    uint64_t end;
} Window;

static inline size_t window_count(const Window *window) {
    return (size_t)(window->end - window->first);
}

// `back` 0 is the newest call.
static inline Call *window_from_end(const Window *window, size_t back) {
    return &window->calls[(window->end - 1 - back) % WINDOW_SIZE];
}

// The window must not be full.
static inline Call *window_push(Window *window) {
    if (window->end == window->capacity && window->capacity < WINDOW_SIZE) {
        window->capacity = window->capacity ? window->capacity * 2 : CALLS_PER_BLOCK;
        window->calls = alloc_resize(window->calls, window->capacity, sizeof(Call));
    }
    return &window->calls[window->end++ % WINDOW_SIZE];
}

// Removes the oldest calls, a block at most. They stay valid until the next push.
static inline Call *window_take_block(Window *window, size_t *count) {
    Call *oldest = &window->calls[window->first % WINDOW_SIZE];
    *count = window_count(window) < CALLS_PER_BLOCK ? window_count(window) : CALLS_PER_BLOCK;
    window->first += *count;
    return oldest;
}
