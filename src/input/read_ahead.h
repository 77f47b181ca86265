// Reads a large file on a second thread, so that the kernel's copying overlaps the parsing.
#pragma once

#include <sys/types.h>

typedef struct ReadAhead ReadAhead;

// NULL when there is no second processor or thread; the caller then reads by itself.
ReadAhead *read_ahead_new(int descriptor);
void read_ahead_free(ReadAhead *ahead);

// As read(2), but lends the block until the next call.
ssize_t read_ahead_next(ReadAhead *ahead, const char **block);
