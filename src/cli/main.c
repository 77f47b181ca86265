#include <locale.h>

#include "cli/commands.h"
#include "cli/help.h"
#include "cli/output.h"
#include "cli/signals.h"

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
    bool saves = COMMANDS[options->command].saves;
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
    options_free(&options);
    return status;
}
