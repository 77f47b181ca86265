// Makes a spec into a primitive of the library. Failures are left in the library's error.
#pragma once

#include "replay/worker/library.h"

enum {
    ARGUMENT_SRC = 1,
    ARGUMENT_SECOND_SRC = 2,
    ARGUMENT_DST = 17,
    ARGUMENT_WEIGHTS = 33,
    ARGUMENT_WORKSPACE = 64,
    MOST_ARGUMENTS = 96
};

typedef struct {
    int id;
    const void *descriptor;
} Argument;

typedef struct {
    void *handle;
    Argument arguments[MOST_ARGUMENTS];
    size_t argument_count;
} Primitive;

void primitive_make(Library *library, const OpSpec *spec, Primitive *primitive);

// The library's form of the spec's attributes. It adds the arguments that they read.
void *primitive_attributes(Library *library, const OpSpec *spec, Primitive *primitive);
