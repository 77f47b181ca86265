// A program started with verbose logging switched on and its standard output on a pipe.
#pragma once

#include <sys/types.h>

#include "base/error.h"

typedef struct {
    pid_t id;
    int output; // the pipe's reading end
    bool ended;
    int status; // as a shell reports it: 128 + N for signal N, 127 when not found
    int signal; // the signal that killed it, or 0
} Child;

// Variables that the user has set are kept. On failure `status` is set too.
bool child_start(Child *child, char *const *command, Error *error);
bool child_has_ended(Child *child);

// Closes the pipe and waits for the program.
void child_finish(Child *child);
