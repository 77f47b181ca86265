// A program started with verbose logging switched on, and its standard output on our descriptor.
#pragma once

#include <sys/resource.h>
#include <sys/types.h>

#include "base/error.h"

typedef struct {
    pid_t id;
    int output; // our end; -1 once it is closed
    bool ended;
    int status; // as a shell reports it: 128 + N for signal N, 127 when not found
    int signal; // the signal that killed it, or 0
    struct rusage usage;
} Program;

// Variables that the user has set are kept.
void program_switch_logging_on(void);

// If `screen` is a terminal, the program's output is one too. `errors` is as in a Capture. On
// failure `status` is set.
bool program_start(Program *program, char *const *command, int screen, int errors, Error *error);

// Gives the program's terminal the size that `screen` has now.
void program_resize(const Program *program, int screen);

bool program_has_ended(Program *program);

// The program's next write then fails, as it would have on a closed pipe.
void program_close_output(Program *program);
