#include <locale.h>

#include "cli/commands.h"
#include "cli/help.h"
#include "cli/output.h"
#include "cli/signals.h"

static void out_of_memory(void) {
    fputs("dnnlens: out of memory\n", stderr);
    exit(EXIT_TROUBLE);
}

static bool would_overwrite_input(const Options *options, const char *output) {
    bool would = output_would_overwrite(output, options->config) ||
                 output_would_overwrite(output, options->machine) ||
                 output_would_overwrite(output, options->from_log);
    FOR_EACH (operand, options->operands)
        would = would || output_would_overwrite(output, *operand);
    return would || (!options->operands.count && output_would_overwrite(output, "-"));
}

static int run(const Options *options) {
    if (would_overwrite_input(options, options->output))
        return TROUBLE("-o %s would overwrite an input", options->output);
    if (would_overwrite_input(options, options->report))
        return TROUBLE("--report %s would overwrite an input", options->report);
    const Command *command = options->command;
    bool to_screen = command->saves || options->help || options->version;
    Output output;
    if (!output_open(&output, to_screen ? NULL : options->output))
        return EXIT_TROUBLE;
    Page page = console_page(output.file, (Format)options->format);
    int status = EXIT_DONE;
    if (options->help)
        help_print(output.file, options);
    else if (options->version)
        puts("dnnlens " PACKAGE_VERSION);
    else
        status = command->run ? command->run(options, &page)
                              : session_report(options, true, command->report, &page);
    bool keep = status == EXIT_DONE || (status != EXIT_TROUBLE && ftell(output.file) != 0);
    bool is_programs_status = command->run == command_run && !options->help;
    return output_close(&output, keep) || is_programs_status ? status : EXIT_TROUBLE;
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
    int status = options_parse(&options, arguments + 1) ? run(&options) : EXIT_TROUBLE;
    options_free(&options);
    return status;
}
