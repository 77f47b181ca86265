// Runs a program as it would run without us, and records it: its libraries' lines, its spans and
// its own lines, each with its thread, and samples. All of that is one text log.
#pragma once

#include <stdint.h>
#include <stdio.h>

#include "base/error.h"
#include "base/slice.h"

enum { NO_RELAY = -1 };

typedef struct {
    char *const *command;
    bool sample;
    bool modules;
    int screen;       // where the relay puts the program's output; or NO_RELAY, and it keeps ours
    bool is_detached; // its standard error goes there too, and it has no input
    double delay_ns;
    double duration_ns;  // or 0
    uint64_t most_bytes; // of the log, after which recording ends; or 0
    FILE *log;           // optional
    void *context;
    void (*record)(void *context, Slice bytes); // optional: takes the log too, in whole lines
    void (*tick)(void *context);                // optional: called often
    void (*warn)(void *context, const char *message);
} RecordOptions;

typedef struct {
    bool started;
    bool ended;
    int status;         // as a shell reports it
    int signal;         // that killed it, or 0
    double ns;          // from its start to its end
    int interruption;   // a signal that asked us to end, or 0
    int screen_failure; // errno of writing its output, or 0; EPIPE also if that is stuck
    bool mid_line;      // on the screen
} Outcome;

typedef struct Recorder Recorder;

// Returns when the log is complete, which can be before the program ends. `error` is set if it did
// not start.
Recorder *recorder_run(const RecordOptions *options, Error *error);
Outcome recorder_outcome(const Recorder *recorder);

// Waits for the program, and frees the recorder.
Outcome recorder_finish(Recorder *recorder);
