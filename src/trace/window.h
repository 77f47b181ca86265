// The latest events of a thread, which are not counted yet: a graph partition is logged after the
// primitives that it ran, and takes them back as its children. A zeroed Window is ready.
#pragma once

#include "trace/events.h"

// The most calls that one partition can hold. A multiple of EVENTS_PER_BLOCK, and a power of two.
enum { WINDOW_SIZE = 1 << 17 };

typedef struct {
    Event *events; // a ring once it has grown to WINDOW_SIZE
    size_t capacity;
    uint64_t first;
    uint64_t end;
} Window;

static inline size_t window_count(const Window *window) {
    return (size_t)(window->end - window->first);
}

// `back` 0 is the newest event.
static inline Event *window_from_end(const Window *window, size_t back) {
    return &window->events[(window->end - 1 - back) % WINDOW_SIZE];
}

// Returns false if it is as large as it gets.
static inline bool window_grow(Window *window) {
    if (window->capacity == WINDOW_SIZE)
        return false;
    window->capacity = window->capacity ? window->capacity * 2 : EVENTS_PER_BLOCK;
    window->events = alloc_resize(window->events, window->capacity, sizeof(Event));
    return true;
}

// The window must not be full.
static inline Event *window_push(Window *window) {
    return &window->events[window->end++ % WINDOW_SIZE];
}

// Removes the oldest events, a block at most. They stay valid until the next push.
static inline Event *window_take_block(Window *window, size_t *count) {
    Event *oldest = &window->events[window->first % WINDOW_SIZE];
    *count = window_count(window) < EVENTS_PER_BLOCK ? window_count(window) : EVENTS_PER_BLOCK;
    window->first += *count;
    return oldest;
}
