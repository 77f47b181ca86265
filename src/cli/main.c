#include <locale.h>

#include "cli/commands.h"
#include "cli/help.h"
#include "cli/output.h"
#include "cli/signals.h"

const Command COMMANDS[COMMAND_COUNT] = {
    {"[FILE...]", "One screen: environment, coverage, top ops, layers and findings (the default)",
     command_summary},
    {"[FILE...]", "Where all of the wall time went, logged or not", command_wall},
    {"[FILE...]", "Time per op", command_ops},
    {"[FILE...]", "Passes and layers, and time per layer and per op within it", command_layers},
    {"[FILE...]", "What is missing from the log, what is slow, and what to do", command_doctor},
    {"[FILE...]", "Measured time against what the hardware could do", command_predict},
    {"", "Measure this machine, for predict", command_calibrate},
    {"gemm|gelu|softmax|layernorm", "Predict one op, with no log", command_model},
    {"BEFORE AFTER", "What changed between two logs or saved reports", command_diff},
    {"-- COMMAND...", "Run a program with logging and sampling on, and report on it", command_run},
    {"[FILE...]", "Write an HTML report, a Perfetto timeline, benchdnn cases or JSON lines",
     command_export},
};

static void out_of_memory(void) {
    fputs("dnnlens: out of memory\n", stderr);
    exit(EXIT_TROUBLE);
}

static const char *overwritten_input(const Options *options) {
    const char *output = options->output;
    const char *named[] = {options->config, options->machine, options->from_log,
                           options->operands.count ? NULL : "-"};
    for (size_t i = 0; i < COUNT_OF(named) + options->operands.count; i++) {
        const char *input =
            i < COUNT_OF(named) ? named[i] : options->operands.items[i - COUNT_OF(named)];
        if (output_would_overwrite(output, input))
            return input;
    }
    return NULL;
}

static int dispatch(const Options *options, FILE *out) {
    Page page = console_page(out, (Format)options->format);
    if (options->help)
        help_print(out, options);
    else if (options->version)
        fputs("dnnlens " PACKAGE_VERSION "\n", out);
    else
        return COMMANDS[options->command].run(options, &page);
    return EXIT_DONE;
}

static int run(const Options *options) {
    if (overwritten_input(options))
        return TROUBLE("-o %s would overwrite an input", options->output);
    // For these two, -o names what they save, not their report.
    bool saves = options->command == COMMAND_RUN || options->command == COMMAND_CALIBRATE;
    Error error = {0};
    Output output;
    if (!output_open(&output, saves || options->help || options->version ? NULL : options->output,
                     &error))
        return TROUBLE("%s", error.message);
    int status = dispatch(options, output.file);
    bool keep = status == EXIT_DONE || (status != EXIT_TROUBLE && ftell(output.file) != 0);
    if (!output_close(&output, keep, &error)) {
        if (error_is_set(&error))
            console_say("%s", error.message);
        status = status && options->command == COMMAND_RUN ? status : EXIT_TROUBLE;
    }
    return status;
}

int main(int count, char **arguments) {
    // Only the character set follows the locale. Numbers are read and written the same everywhere.
    setlocale(LC_CTYPE, "");
    alloc_set_failure_handler(out_of_memory);
    signals_install();
    if (count > 1 && string_is(arguments[1], "--complete")) {
        help_complete(stdout, arguments[2], count > 3 ? arguments[3] : NULL);
        return EXIT_DONE;
    }
    Options options;
    Error error = {0};
    int status = options_parse(&options, arguments + 1, &error) ? run(&options)
                                                                : TROUBLE("%s", error.message);
    free(options.operands.items);
    return status;
}
