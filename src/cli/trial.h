// One unattended run of a program. Its log is read only when it has ended, so as not to disturb it.
#pragma once

#include "cli/session.h"
#include "record/recorder.h"

typedef struct {
    const Options *options;
    Live live;
    double done; // these two are for the progress bar
    Label caption;
    bool warned;
    bool is_quiet;  // it shows no progress
    double turn_ns; // with --interleave
} Trials;

// From here on, Ctrl-C only ends the trials. A bad pattern or file is refused now, before any of
// them.
bool trials_begin(Trials *trials, const Options *options);

typedef enum { TRIAL_DONE, TRIAL_FAILED, TRIAL_INTERRUPTED, TRIAL_TROUBLE } TrialEnd;

typedef struct {
    Outcome outcome;
    Error error; // if it did not start
} TrialResult;

typedef struct {
    char *const *program;
    const char *name; // for messages
    const char *path; // where to keep the log of a run that succeeds, or NULL
    FILE *log;
    int output_file; // a file that gets its output
    TrialResult result;
    int status;
    Text output; // its last lines; the caller frees them
} Trial;

// On TRIAL_DONE the session has read the log, and must be ended. Failure and trouble have been
// said.
TrialEnd trial_run(Trials *trials, Trial *trial, Session *session);

// The three steps of that. A trial that was opened must be finished, or else abandoned.
bool trial_open(Trial *trial);
void trial_record(Trials *trials, Trial *trial);
TrialEnd trial_finish(Trials *trials, Trial *trial, Session *session);
void trial_abandon(Trial *trial);

void trials_show_progress(Trials *trials);
