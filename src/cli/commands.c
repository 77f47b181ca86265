#include "cli/commands.h"

const Command COMMANDS[COMMAND_COUNT] = {
    [COMMAND_SUMMARY] =
        {"summary", "[FILE...]",
         "One screen: environment, coverage, top ops, layers and findings (the default)",
         .run = command_summary},
    [COMMAND_WALL] = {"wall", "[FILE...]", "Where all of the wall time went, logged or not",
                      .run = command_wall},
    [COMMAND_OPS] = {"ops", "[FILE...]", "Time per op", .run = command_ops},
    [COMMAND_LAYERS] = {"layers", "[FILE...]",
                        "Passes and layers, and time per layer and per op within it",
                        .run = command_layers},
    [COMMAND_DOCTOR] = {"doctor", "[FILE...]",
                        "What is missing from the log, what is slow, and what to do",
                        .run = command_doctor},
    [COMMAND_PREDICT] = {"predict", "[FILE...]", "Measured time against what the hardware could do",
                         .run = command_predict},
    [COMMAND_CALIBRATE] = {"calibrate", "", "Measure this machine, for predict",
                           .run = command_calibrate, .saves = true},
    [COMMAND_MODEL] = {"model", "gemm|gelu|softmax|layernorm", "Predict one op, with no log",
                       .run = command_model},
    [COMMAND_DIFF] = {"diff", "BEFORE AFTER",
                      "What changed between two logs, saved reports, or folders of them",
                      .run = command_diff, .threshold = 0.1},
    [COMMAND_COMPARE] = {"compare", "'COMMAND' 'COMMAND'...",
                         "Run commands in turns, until it is clear which is faster and why",
                         .run = command_compare, .threshold = 0.05, .saves = true},
    [COMMAND_TUNE] = {"tune", "-- COMMAND...",
                      "Try the settings that may speed a program up, and confirm the best",
                      .run = command_tune, .threshold = 0.05, .takes_program = true},
    [COMMAND_RUN] = {"run", "-- COMMAND...",
                     "Run a program with logging and sampling on, and report on it",
                     .run = command_run, .saves = true, .takes_program = true},
    [COMMAND_EXPORT] = {"export", "[FILE...]",
                        "Write an HTML report, a Perfetto timeline, benchdnn cases or JSON lines",
                        .run = command_export},
};

int command_find(const char *name) {
    for (int id = 0; id < COMMAND_COUNT; id++) {
        if (string_is(name, COMMANDS[id].name))
            return id;
    }
    return NOT_GIVEN;
}

void command_list(Text *names) {
    for (int id = 0; id < COMMAND_COUNT; id++)
        text_printf(names, "%s%s", id ? " " : "", COMMANDS[id].name);
}
