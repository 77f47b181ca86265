// One unattended run of a program. Its log is read only when it has ended, so as not to disturb it.
#pragma once

#include "cli/session.h"

typedef struct {
    const Options *options;
    Live live;
    double done; // these two are for the progress bar
    Label caption;
    bool warned;
} Trials;

// From here on, Ctrl-C only ends the trials. A bad pattern or file is refused now, before any of
// them.
bool trials_begin(Trials *trials, const Options *options);

typedef enum { TRIAL_DONE, TRIAL_FAILED, TRIAL_INTERRUPTED, TRIAL_TROUBLE } TrialEnd;

typedef struct {
    char *const *program;
    const char *name; // for messages
    const char *path; // where to keep the log of a run that succeeds, or NULL
    double ns;
    int status;
    Text output; // its last lines; the caller frees them
} Trial;

// On TRIAL_DONE the session has read the log, and must be ended. Failure and trouble have been
// said.
TrialEnd trial_run(Trials *trials, Trial *trial, Session *session);
