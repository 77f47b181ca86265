// The commands. Each writes its report to the page and returns the exit status.
#pragma once

#include "cli/console.h"
#include "cli/session.h"

struct Command {
    const char *name;
    const char *operands;
    const char *purpose;
    int (*run)(const Options *options, Page *page);
    Report *report;   // instead of `run`, for one that only needs its logs read
    double threshold; // these two are its defaults
    size_t runs;
    bool saves;         // -o names what it saves, not its report
    bool takes_program; // what follows its first operand is that program's
};

// The first is the default.
extern const Command COMMANDS[];
extern const size_t COMMAND_COUNT;

// NULL for no command's name.
const Command *command_find(const char *name);

static inline bool command_takes(const Command *command, const Option *option) {
    return slice_is_one_of(slice_of(command->name), option->commands);
}

// Appends every name, separated by blanks.
void command_list(Text *names);

int report_summary(Session *session, Page *page);
int report_wall(Session *session, Page *page);
int report_layers(Session *session, Page *page);
int report_prediction(Session *session, Page *page);
int report_replay(Session *session, Page *page);

int command_ops(const Options *options, Page *page);
int command_doctor(const Options *options, Page *page);
int command_calibrate(const Options *options, Page *page);
int command_model(const Options *options, Page *page);
int command_diff(const Options *options, Page *page);
int command_compare(const Options *options, Page *page);
int command_tune(const Options *options, Page *page);
int command_run(const Options *options, Page *page);
int command_export(const Options *options, Page *page);
