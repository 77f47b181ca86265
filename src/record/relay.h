// Passes a program's standard output on, without the records of what could not load our library.
// It is a process of its own, so the output flows on if dnnlens stalls, dies or has finished.
#pragma once

#include "base/error.h"
#include "record/preload/channel.h"

typedef struct {
    int failure;   // errno of the first write to the screen that failed, or 0
    bool mid_line; // on the screen
} RelayState;

typedef struct {
    int input;   // for the program to write to. A terminal if the screen is one
    int control; // readable when it has answered or ended; -1 once that is known
    size_t unanswered;
    RelayState state;
} Relay;

bool relay_start(Relay *relay, Channel *channel, int screen, char *const *command, Error *error);

// It answers once all that was written so far has reached the screen.
void relay_ask(Relay *relay);
void relay_update(Relay *relay);

// It goes on for as long as anything can write to it.
void relay_leave(Relay *relay);
