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
    pid_t id;
    sigset_t old_mask;
    double received[NSIG]; // when, if it is neither passed on nor witnessed yet
    double witnessed[NSIG];
    int interruption;  // the latest signal that asks to end, or 0
    bool is_undecided; // a signal may yet have to be passed on
    bool suspended;    // Ctrl-Z has come, or the terminal has stopped the job
} Witness;

// Call it before starting a thread or the program. `command` is the program's, among our arguments.
void witness_begin(Witness *witness, char *const *command);

// Takes what has come, and passes on what is due to `program`, unless that is 0.
void witness_update(Witness *witness, pid_t program);
void witness_end(Witness *witness);

bool signal_is_passed_on(int number);

// For a helper process, which must not be killed with dnnlens by name.
void take_another_name(const char *name, char *const *command);
