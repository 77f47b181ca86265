#include "capture/hook.h"
#include "cli/commands.h"
#include "cli/rounds.h"
#include "report/compare.h"
#include "report/export/html.h"

enum { MOST_COMMANDS = 64, USUAL_RUNS = 30 };

static void substitute(Slice command, const char *placeholder, Slice value, Text *out) {
    for (const char *found; (found = slice_find(command, placeholder));) {
        text_append(out, slice_between(command.data, found));
        text_append(out, value);
        command = slice_between(found + strlen(placeholder), slice_end(command));
    }
    text_append(out, command);
}

// Adds the command once for each choice of the values that it has places for.
static void add_variants(Comparison *comparison, const Options *options, char *command,
                         size_t parameter, Label name) {
    if (comparison->candidates.count > MOST_COMMANDS)
        return;
    if (parameter == options->parameters.count) {
        bool named = name.text[0] && options->operands.count == 1;
        comparison_add(comparison,
                       named ? name : label_printf("command %zu", comparison->candidates.count + 1),
                       command, (char *[]){"/bin/sh", "-c", command, NULL});
        return;
    }
    const Parameter *own = &options->parameters.items[parameter];
    Text placeholder = {0};
    text_printf(&placeholder, "{%s}", own->name);
    bool used = strstr(command, placeholder.data);
    if (!used)
        add_variants(comparison, options, command, parameter + 1, name);
    for (Slice values = slice_of(own->values); used && values.length;) {
        Slice value = slice_take(&values, ',');
        Text filled = {0};
        Text longer = {0};
        substitute(slice_of(command), placeholder.data, value, &filled);
        text_append_printable(&longer,
                              slice_of(FORMATTED("%s%s%s=%.*s", name.text, name.text[0] ? " " : "",
                                                 own->name, SLICE_ARGS(value))));
        add_variants(comparison, options, filled.data, parameter + 1,
                     label_printf("%s", longer.data));
        text_free(&filled);
        text_free(&longer);
    }
    text_free(&placeholder);
}

static bool enter_commands(Comparison *comparison, const Options *options, Error *error) {
    FOR_EACH (parameter, options->parameters) {
        Text placeholder = {0};
        text_printf(&placeholder, "{%s}", parameter->name);
        bool used = false;
        for (size_t command = 0; command < options->operands.count; command++)
            used = used || strstr(options->operands.items[command], placeholder.data);
        if (!used)
            error_format(error, "-P: no command has %s", placeholder.data);
        text_free(&placeholder);
        if (!used)
            return false;
    }
    for (size_t i = 0; i < options->operands.count; i++)
        add_variants(comparison, options, options->operands.items[i], 0, (Label){""});
    if (comparison->candidates.count > MOST_COMMANDS)
        return FAIL(error, "compare takes %d commands at most", MOST_COMMANDS);
    return comparison->candidates.count > 1 ||
           FAIL(error, "compare needs two commands, each in quotes, or one with -P: dnnlens "
                       "compare 'python old.py' 'python new.py'");
}

static int conclude(const Comparison *comparison, const Options *options, Page *page) {
    int status = comparison->ending == ENDED_IN_TROUBLE ? EXIT_TROUBLE : EXIT_DONE;
    for (size_t i = 0; i < comparison->candidates.count; i++)
        status = comparison->candidates.items[i].status ? EXIT_TROUBLE : status;
    if (!comparison_chief(comparison)) {
        if (status == EXIT_DONE)
            console_say("interrupted before two commands had run");
        return status ? status : EXIT_NOTHING;
    }
    if (page->format == FORMAT_HTML)
        html_write_comparison(page->out, comparison);
    else
        compare_print(page, comparison);
    for (size_t i = 1; options->fail_on_regression && i < comparison->candidates.count; i++) {
        const Candidate *candidate = &comparison->candidates.items[i];
        if (candidate->score.verdict == VERDICT_SLOWER) {
            console_say("regression: %s is slower", candidate->name.text);
            status = status ? status : EXIT_GATE;
        } else if (!candidate->score.clear && !candidate->status) {
            console_say("the gate passes %s, but these runs cannot rule out a regression",
                        candidate->name.text);
        }
    }
    return status;
}

int command_compare(const Options *options, Page *page) {
    Comparison comparison = {.by = options->by, .threshold = options->threshold};
    Error error = {0};
    Text hook = {0};
    bool ready = enter_commands(&comparison, options, &error) &&
                 (!options->modules || hook_install(&hook, &error));
    int status = ready ? EXIT_TROUBLE : TROUBLE("%s", error.message);
    Trials trials;
    if (ready && trials_begin(&trials, options)) {
        rounds_run(&trials, &comparison, options->runs ? options->runs : USUAL_RUNS,
                   options->output);
        status = conclude(&comparison, options, page);
    }
    hook_remove(&hook);
    comparison_free(&comparison);
    return status;
}
