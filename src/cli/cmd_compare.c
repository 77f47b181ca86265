#include "cli/commands.h"
#include "cli/rounds.h"
#include "report/compare.h"
#include "report/export/html.h"

enum { MOST_COMMANDS = 64 };

// The first "{name}" in the command, or NULL.
static const char *find_place(const char *command, const char *name) {
    const char *at = strchr(command, '{');
    while (at && !(string_starts(at + 1, name) && at[1 + strlen(name)] == '}'))
        at = strchr(at + 1, '{');
    return at;
}

static void substitute(const char *command, const char *name, Slice value, Text *out) {
    for (const char *found; (found = find_place(command, name));
         command = found + strlen(name) + strlen("{}"))
        text_printf(out, "%.*s%.*s", (int)(found - command), command, SLICE_ARGS(value));
    text_add(out, command);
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
    bool used = find_place(command, own->name);
    if (!used)
        add_variants(comparison, options, command, parameter + 1, name);
    for (Slice values = slice_of(own->values); used && values.length;) {
        Slice value = slice_take(&values, ',');
        AutoText filled = {0};
        AutoText longer = {0};
        substitute(command, own->name, value, &filled);
        text_append_printable(&longer,
                              slice_of(FORMATTED("%s%s%s=%.*s", name.text, name.text[0] ? " " : "",
                                                 own->name, SLICE_ARGS(value))));
        add_variants(comparison, options, filled.data, parameter + 1,
                     label_printf("%s", longer.data));
    }
}

static bool enter_commands(Comparison *comparison, const Options *options) {
    FOR_EACH (parameter, options->parameters) {
        bool used = false;
        FOR_EACH (command, options->operands)
            used = used || find_place(*command, parameter->name);
        if (!used)
            return REFUSE("-P: no command has {%s}", parameter->name);
    }
    FOR_EACH (command, options->operands)
        add_variants(comparison, options, *command, 0, (Label){""});
    if (comparison->candidates.count > MOST_COMMANDS)
        return REFUSE("compare takes %d commands at most", MOST_COMMANDS);
    return comparison->candidates.count > 1 ||
           REFUSE("compare needs two commands, each in quotes, or one with -P: dnnlens "
                  "compare 'python old.py' 'python new.py'");
}

static int conclude(const Comparison *comparison, const Options *options, Page *page) {
    int status = comparison->ending == ENDED_IN_TROUBLE ? EXIT_TROUBLE : EXIT_DONE;
    FOR_EACH (candidate, comparison->candidates)
        status = candidate->status ? EXIT_TROUBLE : status;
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
    AUTO(comparison_free)
    Comparison comparison = {.by = options->by, .threshold = options->threshold};
    int status = EXIT_TROUBLE;
    Trials trials;
    if (enter_commands(&comparison, options) && trials_begin(&trials, options)) {
        rounds_run(&trials, &comparison, options->runs, options->output);
        status = conclude(&comparison, options, page);
    }
    return status;
}
