// Lets each signal that is meant for a program reach it once.
//
// The program shares our process group, so it already has what a terminal or a kill of the group
// sends. Only a signal to dnnlens alone must be passed on. A process cannot see which of the two it
// got, so a witness in the same group reports the signals that it gets too.
#pragma once

#include <signal.h>
#include <stdbool.h>

typedef struct {
    int signals; // readable when one has come, to us or about a child
    int reports;
    pid_t witness;
    sigset_t old_mask;
    double received[NSIG]; // when, if it is neither passed on nor witnessed yet
    double witnessed[NSIG];
    bool interrupted; // by a signal that asks to end
    bool resized;
} Relay;

// Call it before starting a thread or the program. `command` is the program's, among our arguments.
void relay_begin(Relay *relay, char *const *command);

// Takes what has come, and passes on what is due to `program`, unless that is 0.
void relay_update(Relay *relay, pid_t program);
void relay_end(Relay *relay);
