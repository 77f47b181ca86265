#include "cli/help.h"

#include "cli/commands.h"
#include "report/ops.h"

enum { FEW_WORDS = 130 };

static void print_entry(Page *page, const char *name, const char *help) {
    page_item(page, FORMATTED("  %-26s ", name), slice_of(help));
}

static void print_command(Page *page, const Command *command) {
    page_text(page, "Usage: dnnlens %s [OPTION...] %s", command->name, command->operands);
    page_text(page, "%s.", command->purpose);
    page_heading(page, INK_BOLD, "Options:", "");
    for (const Option *option = OPTIONS; option < OPTIONS + OPTION_COUNT; option++) {
        if (!command_takes(command, option))
            continue;
        AutoText words = {0};
        AutoText help = {0};
        option_words(option, &words);
        text_add(&help, option->help);
        if (words.length && words.length < FEW_WORDS)
            text_printf(&help, ": %s", words.data);

        print_entry(page,
                    FORMATTED("%s--%s %s", option->letter ? FORMATTED("-%c, ", option->letter) : "",
                              option->name, option->placeholder ? option->placeholder : ""),
                    help.data);
    }
    if (command->run == command_ops) {
        page_heading(page, INK_BOLD, "Columns:", "");
        for (size_t i = 0; i < OPS_COLUMN_COUNT; i++)
            print_entry(page, OPS_COLUMNS[i].key, OPS_COLUMNS[i].help);
    }
}

void help_print(FILE *out, const Options *options) {
    Page page = console_page(out, FORMAT_TABLE);
    if (options->command_given) {
        print_command(&page, options->command);
        return;
    }
    page_text(&page, "Usage: dnnlens [COMMAND] [OPTION...] [FILE...]");
    page_text(&page, "Reads oneDNN and MKL verbose logs: from files, plain or compressed, or from "
                     "standard input.");
    page_gap(&page);
    page_command(&page, slice_of("dnnlens run -- python model.py"));
    page_command(&page,
                 slice_of("DNNL_VERBOSE=1 DNNL_VERBOSE_TIMESTAMP=1 python model.py | dnnlens"));
    page_heading(&page, INK_BOLD, "Commands:", "");
    for (size_t id = 0; id < COMMAND_COUNT; id++)
        page_item(&page, FORMATTED("  %-11s", COMMANDS[id].name), slice_of(COMMANDS[id].purpose));
    page_gap(&page);
    page_text(&page,
              "dnnlens COMMAND --help lists a command's options, and dnnlens(1) is the manual.");
}

void help_complete(FILE *out, const char *command, const char *option) {
    const Command *found = command ? command_find(command) : NULL;
    AutoText words = {0};
    if (!command)
        command_list(&words);
    for (const Option *entry = OPTIONS; found && entry < OPTIONS + OPTION_COUNT; entry++) {
        if (!command_takes(found, entry))
            continue;
        if (!option) {
            text_printf(&words, "--%s ", entry->name);
        } else if (string_starts(option, "--") && string_is(option + 2, entry->name) &&
                   entry->type != VALUE_NONE) {
            option_words(entry, &words);
            text_add(&words, entry->type == VALUE_FILE ? " <file>" : " ");
        }
    }
    fprintf(out, "%s\n", text_string(&words));
}
