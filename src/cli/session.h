// What the commands share: reading logs as the options say, and analysing them on demand.
#pragma once

#include "cli/live.h"
#include "cli/options.h"

typedef struct {
    const Options *options;
    Trace *trace;
    ModelConfig config;
    Regex *match;
    bool cut_short; // an input broke off; what came before it is reported, with EXIT_TROUBLE
    bool interrupted;

    // Optional: sees the bytes first, and returns false to keep them from the parser.
    bool (*tap)(void *context, Slice bytes);
    void *tap_context;

    ARRAY(Regex *) patterns; // `match` and those of `build`
    BuildOptions build;
    Builder *builder;
    Live live;

    Profile *profile;
    Usage usage;
    Wall wall;
    bool has_wall;
} Session;

// All of these say what went wrong before they return false.

// `keep_calls` allows session_profile() and what builds on it. End the session even on failure.
bool session_begin(Session *session, const Options *options, bool keep_calls);
bool session_read_file(Session *session, const char *path);
bool session_read_descriptor(Session *session, int descriptor, const char *name);

// Begins, reads the operands or standard input, warns, reports and ends. Returns the exit status.
typedef int Report(Session *session, Page *page);
int session_report(const Options *options, bool keep_calls, Report *report, Page *page);

// Warns of whatever was not read as it stood.
void session_warn(const Session *session);

// Whether the log has what --by, --pattern or --pass asks for.
bool session_check_keys(Session *session);
bool session_check_pattern(Session *session);
bool session_check_pass(Session *session);

const Profile *session_profile(Session *session);
const Usage *session_usage(Session *session);
const Wall *session_wall(Session *session);

// The same if the log has samples, and else NULL.
const Wall *session_sampled_wall(Session *session);

// `machine` is optional.
Diagnosis session_diagnose(Session *session, const Machine *machine);

// For a log without calls, says why: on the page, or beside a page of data. Returns whether it did.
bool session_explain_silence(Session *session, Page *page);

// Frees it all, and returns `status` unless the session met trouble.
int session_end(Session *session, int status);
