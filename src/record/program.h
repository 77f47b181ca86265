// A program started with the libraries' logging switched on, and our library preloaded.
#pragma once

#include <signal.h>
#include <sys/resource.h>

#include "base/error.h"

typedef struct {
    char *const *command;
    const char *channel;     // its address
    const char *library;     // or NULL
    const char *python_path; // a folder to put first, or NULL
    int descriptors[3];      // to give it as its standard ones; -1 keeps ours
    const sigset_t *signal_mask;
} Launch;

typedef struct {
    pid_t id;
    int gate; // it waits there before it runs its command
    bool ended;
    int stopped_by; // a signal, or 0
    int status;     // as a shell reports it: 128 + N for signal N, 127 when not found
    int signal;     // the signal that killed it, or 0
    struct rusage usage;
} Program;

// What the program gets for a variable of oneDNN's or MKL's. A value that the user has set is kept.
const char *program_onednn_setting(void);
const char *program_mkl_setting(void);

// Makes its process, so that sampling can be set up, and then lets it go. On failure `status` is
// set.
bool program_fork(Program *program, const Launch *launch, Error *error);
bool program_release(Program *program, const char *name, Error *error);

void program_update(Program *program);

// Stops us as the program was stopped, and continues it when we are.
void program_share_stop(Program *program);
