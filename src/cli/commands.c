#include "cli/commands.h"

const Command COMMANDS[] = {
    {"summary", "[FILE...]", "Where the time went and what is wrong, on one screen (the default)",
     .report = report_summary},
    {"wall", "[FILE...]", "Where all of the wall time went, logged or not", .report = report_wall},
    {"ops", "[FILE...]", "Time per op", .run = command_ops},
    {"layers", "[FILE...]", "Passes and layers, and time per layer and per op within it",
     .report = report_layers},
    {"doctor", "[FILE...]", "What is missing from the log, what is slow, and what to do",
     .run = command_doctor},
    {"predict", "[FILE...]", "Measured time against what the hardware could do",
     .report = report_prediction},
    {"replay", "[FILE...]",
     "Run the costliest ops alone on the real oneDNN, and try changes on them",
     .report = report_replay},
    {"calibrate", "", "Measure this machine, for predict", .run = command_calibrate, .saves = true},
    {"model", "gemm|gelu|softmax|layernorm", "Predict one op, with no log", .run = command_model},
    {"diff", "BEFORE AFTER", "What changed between two logs, saved reports, or folders of them",
     .run = command_diff, .threshold = 0.1},
    {"compare", "'COMMAND' 'COMMAND'...",
     "Run commands in turns, until it is clear which is faster and why", .run = command_compare,
     .threshold = 0.05, .runs = 30, .saves = true},
    {"tune", "-- COMMAND...", "Try the settings that may speed a program up, and confirm the best",
     .run = command_tune, .threshold = 0.05, .runs = 20, .takes_program = true},
    {"run", "-- COMMAND...", "Run a program with logging and sampling on, and report on it",
     .run = command_run, .saves = true, .takes_program = true},
    {"export", "[FILE...]",
     "Write an HTML report, a Perfetto timeline, benchdnn cases or JSON lines",
     .run = command_export},
};

const size_t COMMAND_COUNT = COUNT_OF(COMMANDS);

const Command *command_find(const char *name) {
    for (size_t i = 0; i < COMMAND_COUNT; i++) {
        if (string_is(name, COMMANDS[i].name))
            return &COMMANDS[i];
    }
    return NULL;
}

void command_list(Text *names) {
    for (size_t i = 0; i < COMMAND_COUNT; i++)
        text_printf(names, "%s%s", i ? " " : "", COMMANDS[i].name);
}
