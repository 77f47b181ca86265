// Stops a process with all its descendants, and continues them. None is left stopped, however
// dnnlens ends: a guard in a session of its own then continues them.
#pragma once

#include <sys/types.h>

#include "base/error.h"

enum { MOST_PAUSED_PROCESSES = 4096 }; // of one tree; any more go on running

typedef struct {
    _Atomic size_t count;
    pid_t pids[MOST_PAUSED_PROCESSES];
} PausedTree;

typedef struct {
    PausedTree *trees; // shared with the guard
    size_t count;
    pid_t guard;
    int lifeline; // the guard acts when the last copy is closed, so a child must close its own
} Pauser;

bool pauser_begin(Pauser *pauser, size_t count, Error *error);
void pauser_end(Pauser *pauser);

void pause_tree(PausedTree *tree, pid_t root);
void resume_tree(PausedTree *tree);
