// The library that `run` preloads into a program. It needs only libc, never waits, and leaves errno
// and every result as they would be without it.
#pragma once

#include <dlfcn.h>
#include <sys/types.h>

#include "record/preload/channel.h"

#define EXPORTED __attribute__((visibility("default")))

// Declares and begins wrap_NAME, which takes the place of libc's NAME. next_NAME() gives the
// function that the program would have called. It is looked up when the library is loaded, since a
// signal handler or the child of a vfork must not do that.
#define WRAPPER(type, name, ...) WRAPPER_OF(#name, type, name, __VA_ARGS__)
#define WRAPPER_OF(symbol, type, name, ...)                                                        \
    EXPORTED type wrap_##name(__VA_ARGS__) __asm__(symbol);                                        \
    static __typeof__(wrap_##name) *next_##name(void) {                                            \
        static void *_Atomic next;                                                                 \
        if (!next)                                                                                 \
            next = find_next(symbol);                                                              \
        return __extension__(__typeof__(wrap_##name) *) next;                                      \
    }                                                                                              \
    __attribute__((constructor)) static void find_##name(void) {                                   \
        next_##name();                                                                             \
    }                                                                                              \
    type wrap_##name(__VA_ARGS__)

// The model needs no allocation when a thread first uses the variable.
#define PER_THREAD _Thread_local __attribute__((tls_model("initial-exec")))

void *find_next(const char *symbol);

// NULL when there is no dnnlens to write to.
Channel *sender_channel(void);

// Whether the libraries' lines are ours to take. They stay on standard output where dnnlens cannot
// be reached, as on another host, and vanish once it has ended.
bool sender_takes_lines(void);

int64_t sender_now(void);

// A library's text, or a span's. Outside the window, only a header is kept.
void send_logged(EntryType type, const char *text, size_t length);

bool is_header(const char *text, size_t length);

// Returns whether it was MKL's line for a call that we time ourselves, and so is not to be logged.
bool mkl_take_line(const char *text, size_t length);

// What is worth less than a call, and may be left out when the channel is half full.
bool send_remark(EntryType type, const void *bytes, size_t length);

// How many lines and spans this thread has logged.
uint64_t sender_count(void);

// `op` is the fields of an op record from SOURCE on. `threads` is 0 where it is unknown.
void send_product(int64_t start, int64_t end, unsigned threads, const void *weights,
                  const char *op);

// These append, and return the new end. After a product the caches are cold, and libc's printf, or
// even its stpcpy, would cost more than a small one.
static inline char *put_text(char *at, const char *text) {
    while ((*at = *text++))
        at++;
    return at;
}
char *put_number(char *at, uint64_t number, int fewest_digits);

// The thread whose calls this one's count as.
uint32_t sender_leader(void);
bool sender_is_member(void);
void sender_join_team(uint32_t leader);

// For the Python hook. The text is "FACTS,NAME". A span that is not recorded gives 0.
EXPORTED int dnnlens_begin(const char *text);
EXPORTED void dnnlens_end(const char *text);
EXPORTED int dnnlens_has_product(void); // was one logged within the innermost span?
EXPORTED void dnnlens_add_product(const char *op,
                                  const void *module); // it took the rest of that span
EXPORTED void dnnlens_loading_data(int is_loading);
EXPORTED void dnnlens_set_rank(int rank);
