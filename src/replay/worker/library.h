// A libdnnl of version 2 or 3, loaded at run time. Only the worker process uses it, so a failure
// may leave things unfreed. The few constants of its interface that are needed are written out
// here.
#pragma once

#include "base/array.h"
#include "base/error.h"
#include "parse/spec.h"

typedef struct {
    void *object;
    const char *destroyer;
} Owned;

typedef struct {
    void *handle;
    int major, minor, patch;
    void *engine;
    void *stream;
    Error error; // while it is set, DNNL() calls nothing
    ARRAY(Owned) owned;
} Library;

// `path` may be NULL, for the system's own.
bool library_open(Library *library, const char *path);

// The function "dnnl_NAME". It is NULL once there is an error, which a missing function is too.
void *library_function(Library *library, const char *name);
void library_check(Library *library, int status);

// Keeps the first error.
#define LIBRARY_FAIL(library, ...)                                                                 \
    (error_is_set(&(library)->error) ? (void)0 : error_format(&(library)->error, __VA_ARGS__))

// library_release() passes the object to "dnnl_DESTROYER", or without one to free().
void *library_own(Library *library, void *object, const char *destroyer);
void library_release(Library *library);

// The numbers behind names differ between versions, so the library is asked for them.
int library_type(Library *library, const Name *name);
int library_algorithm(Library *library, const Name *name);
int library_constant(Library *library, const char *to_text, int most, const char *name);

// A memory descriptor that lasts until library_release(); NULL for an absent tensor.
void *library_describe(Library *library, const TensorSpec *tensor);

typedef struct {
    int64_t size[MAX_RANK];
} Integers;

Integers integers_of(const Dims *dims);

// Calls a function whose parameters have the types of these arguments.
#define DNNL(library, name, ...) library_check(library, DNNL_VALUE(int, library, name, __VA_ARGS__))
#define DNNL_VALUE(type, library, name, ...)                                                       \
    __extension__({                                                                                \
        type (*function)(TYPES_OF(__VA_ARGS__)) = library_function(library, name);                 \
        function ? function(__VA_ARGS__) : (type)0;                                                \
    })

#define TYPES_OF(...)                                                                              \
    TYPES_OF_COUNT(__VA_ARGS__, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1)(__VA_ARGS__)
#define TYPES_OF_COUNT(a, b, c, d, e, f, g, h, i, j, k, l, m, n, count, ...) TYPES_OF_##count
#define TYPES_OF_1(a) __typeof__(a)
#define TYPES_OF_2(a, ...) __typeof__(a), TYPES_OF_1(__VA_ARGS__)
#define TYPES_OF_3(a, ...) __typeof__(a), TYPES_OF_2(__VA_ARGS__)
#define TYPES_OF_4(a, ...) __typeof__(a), TYPES_OF_3(__VA_ARGS__)
#define TYPES_OF_5(a, ...) __typeof__(a), TYPES_OF_4(__VA_ARGS__)
#define TYPES_OF_6(a, ...) __typeof__(a), TYPES_OF_5(__VA_ARGS__)
#define TYPES_OF_7(a, ...) __typeof__(a), TYPES_OF_6(__VA_ARGS__)
#define TYPES_OF_8(a, ...) __typeof__(a), TYPES_OF_7(__VA_ARGS__)
#define TYPES_OF_9(a, ...) __typeof__(a), TYPES_OF_8(__VA_ARGS__)
#define TYPES_OF_10(a, ...) __typeof__(a), TYPES_OF_9(__VA_ARGS__)
#define TYPES_OF_11(a, ...) __typeof__(a), TYPES_OF_10(__VA_ARGS__)
#define TYPES_OF_12(a, ...) __typeof__(a), TYPES_OF_11(__VA_ARGS__)
#define TYPES_OF_13(a, ...) __typeof__(a), TYPES_OF_12(__VA_ARGS__)
#define TYPES_OF_14(a, ...) __typeof__(a), TYPES_OF_13(__VA_ARGS__)
