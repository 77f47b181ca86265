// Standard output, or a file that appears whole or not at all.
#pragma once

#include <stdio.h>

#include "base/text.h"

typedef struct {
    FILE *file;
    const char *name;
    Text target;
    Text draft; // empty when writing straight to the destination
} Output;

// `path` NULL or "-" is standard output. This and output_close() say why they fail.
bool output_open(Output *output, const char *path);

// With `keep`, checks every write and puts the file in place. Without, leaves the old one.
bool output_close(Output *output, bool keep);

// Whether both name one regular file. The input "-" is standard input.
bool output_would_overwrite(const char *path, const char *input);
