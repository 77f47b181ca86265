// An error is a value: a sentence about the user's problem, which only cli/ prints.
#pragma once

#include <stdbool.h>

typedef struct {
    char message[1024];
} Error;

__attribute__((format(printf, 2, 3))) void error_format(Error *error, const char *format, ...);

// Sets the message and yields false, for `return FAIL(error, ...)`.
#define FAIL(error, ...) (error_format((error), __VA_ARGS__), false)

static inline bool error_is_set(const Error *error) {
    return error->message[0] != '\0';
}
