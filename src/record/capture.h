// Runs a program as it would run without us, and records it: its output, with the time at which
// each line without one arrived, and samples. All of that is one text log.
#pragma once

#include <stdio.h>

#include "base/error.h"
#include "base/slice.h"

typedef struct {
    char *const *command;
    bool sample;
    int screen; // for the program's own words; -1 to keep them off it
    FILE *log;  // optional
    void *context;
    void (*record)(void *context, Slice bytes); // optional: takes the log too, in whole lines
    void (*tick)(void *context, Slice shown);   // often, with what just went to the screen
    void (*warn)(void *context, const char *message);
    int errors; // if not 0: for its standard error, and it then has no input
} Capture;

typedef struct {
    bool started;
    int status; // as a shell reports it
    int signal; // that killed it, or 0
    double ns;  // from its start to its end
    bool interrupted;
    bool screen_closed;
    bool mid_line; // on the screen
} Outcome;

Outcome capture_run(const Capture *capture, Error *error);
