// The latest events of a thread, which are not counted yet: a graph partition is logged after the
// primitives that it ran, and takes them back as its children. A zeroed Window is ready.
#pragma once

#include "trace/events.h"

// The most calls that one partition can hold. A multiple of EVENTS_PER_BLOCK, and a power of two.
enum { WINDOW_SIZE = 1 << 17 };

typedef struct {
    Event *events; // a ring once it has stopped growing
    size_t capacity;
    uint64_t first;
    uint64_t end;
} Window;

static inline size_t window_count(const Window *window) {
    return (size_t)(window->end - window->first);
}

// Events count from the thread's first.
static inline Event *window_at(const Window *window, uint64_t index) {
    return &window->events[index & (window->capacity - 1)];
}

// `back` 0 is the newest event.
static inline Event *window_from_end(const Window *window, size_t back) {
    return window_at(window, window->end - 1 - back);
}

// Returns false if it is as large as it gets.
static inline bool window_grow(Window *window, size_t most) {
    if (window->capacity >= most || window->first)
        return false;
    window->capacity = window->capacity ? window->capacity * 2 : EVENTS_PER_BLOCK;
    window->events = alloc_resize(window->events, window->capacity, sizeof(Event));
    return true;
}

// The window must not be full.
static inline Event *window_push(Window *window) {
    return window_at(window, window->end++);
}

// Removes the oldest events, a block at most. They stay valid until the next push.
static inline Event *window_take_block(Window *window, size_t *count) {
    Event *oldest = window_at(window, window->first);
    *count = window_count(window) < EVENTS_PER_BLOCK ? window_count(window) : EVENTS_PER_BLOCK;
    window->first += *count;
    return oldest;
}
