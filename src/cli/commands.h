// The commands. Each writes its report to the page and returns the exit status.
#pragma once

#include "cli/console.h"
#include "cli/options.h"
#include "cli/session.h"

typedef struct {
    const char *name;
    const char *operands;
    const char *purpose;
    int (*run)(const Options *options, Page *page);
    double threshold;   // its default
    bool saves;         // -o names what it saves, not its report
    bool takes_program; // what follows its first operand is that program's
} Command;

extern const Command COMMANDS[COMMAND_COUNT];

// NOT_GIVEN for no command's name.
int command_find(const char *name);

// Appends every name, separated by blanks.
void command_list(Text *names);

int command_summary(const Options *options, Page *page);
int command_wall(const Options *options, Page *page);
int command_ops(const Options *options, Page *page);
int command_layers(const Options *options, Page *page);
int command_doctor(const Options *options, Page *page);
int command_predict(const Options *options, Page *page);
int command_calibrate(const Options *options, Page *page);
int command_model(const Options *options, Page *page);
int command_diff(const Options *options, Page *page);
int command_compare(const Options *options, Page *page);
int command_tune(const Options *options, Page *page);
int command_run(const Options *options, Page *page);
int command_export(const Options *options, Page *page);

// The summary of a session that has been read, which `run` ends with too.
int summarize(Session *session, Page *page);
