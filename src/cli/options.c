#include "cli/options.h"

#include <unistd.h>

#include "cli/commands.h"
#include "parse/sizes.h"

static const size_t DEFAULT_MAX_OPS = 1000000;
static const size_t DEFAULT_TIME_LIMIT = 600;

// An option as typed. It is understood once the command is known, which may come after it.
typedef struct {
    Slice name;
    const char *value;
    const char *second;
} Typed;

static const Option *find_option(Slice name, unsigned commands) {
    for (const Option *option = OPTIONS; option < OPTIONS + OPTION_COUNT; option++) {
        if (slice_is(name, option->name) && option->commands & commands)
            return option;
    }
    return NULL;
}

static bool refuse_word(const Option *option, Slice word, const char *words, Error *error) {
    Text suggestion = {0};
    console_suggest(word, words, &suggestion);
    error_format(error, "--%s: there is no '%.*s'%s%s", option->name, SLICE_ARGS(word),
                 suggestion.length ? suggestion.data : ". The choices are: ",
                 suggestion.length ? "" : words);
    text_free(&suggestion);
    return false;
}

// Columns also go by their key without its unit, and "total" is "ms".
static int find_word(const Option *option, Slice word, const char *words) {
    int index = slice_word_index(word, words);
    bool is_column = option->type == VALUE_COLUMNS || string_is(option->name, "sort");
    if (index < 0 && is_column)
        index = slice_word_index(slice_of(FORMATTED("%.*s_ms", SLICE_ARGS(word))), words);
    if (index < 0 && is_column)
        index = slice_word_index(slice_of(FORMATTED("%.*s_pct", SLICE_ARGS(word))), words);
    return index < 0 && is_column && slice_is(word, "total")
               ? slice_word_index(slice_of("ms"), words)
               : index;
}

static void store_word(const Option *option, void *field, int index) {
    KeyList *keys = field;
    ColumnChoice *columns = field;
    if (option->type == VALUE_WORD)
        *(int *)field = index;
    else if (option->type == VALUE_WORD_SET)
        *(uint32_t *)field |= 1U << index;
    else if (option->type == VALUE_KEYS && !key_list_has(keys, (Key)index))
        keys->keys[keys->count++] = (Key)index;
    else if (option->type == VALUE_COLUMNS && !memchr(columns->items, index, columns->count))
        choice_add(columns, index);
}

static bool read_words(const Option *option, void *field, Slice list, Error *error) {
    Text words = {0};
    option_words(option, &words);
    bool all = option->type == VALUE_COLUMNS && slice_is(list, "all");
    list = all ? text_slice(&words) : list;
    bool good = true;
    do {
        Slice word = slice_trim(slice_take(&list, all                          ? ' '
                                                  : option->type == VALUE_WORD ? '\0'
                                                                               : ','),
                                " ");
        int index = find_word(option, word, text_string(&words));
        good = index >= 0 || refuse_word(option, word, text_string(&words), error);
        if (good)
            store_word(option, field, index);
    } while (good && list.length);
    text_free(&words);
    return good;
}

static bool read_count(const Option *option, size_t *field, Slice text, Error *error) {
    size_t least = option->type != VALUE_INDEX;
    double number = slice_count_digits(text) == text.length ? leading_number(text, -1) : -1;
    if (option->type == VALUE_COUNT_OR_ALL && slice_is(text, "all"))
        *field = SIZE_MAX;
    else if (number >= (double)least && number <= (double)option->most)
        *field = (size_t)number + !least;
    else
        return FAIL(error, "--%s takes a whole number from %zu to %zu%s, not '%.*s'", option->name,
                    least, option->most, option->type == VALUE_COUNT_OR_ALL ? " or 'all'" : "",
                    SLICE_ARGS(text));
    return true;
}

static bool read_percent(const Option *option, double *field, const char *text, Error *error) {
    char *end = NULL;
    *field = strtod(text, &end) / 100;
    return (end != text && (!*end || string_is(end, "%")) && *field >= 0 && *field <= 100) ||
           FAIL(error, "--%s takes a percentage such as 10, not '%s'", option->name, text);
}

static bool store(Options *options, const Option *option, Typed typed, Error *error) {
    const char *value = typed.value;
    void *field = (char *)options + option->offset;
    switch (option->type) {
    case VALUE_NONE:
        *(bool *)field = true;
        return true;
    case VALUE_TEXT:
    case VALUE_FILE:
        *(const char **)field = value;
        return *value || FAIL(error, "--%s needs a value that is not empty", option->name);
    case VALUE_COUNT:
    case VALUE_COUNT_OR_ALL:
    case VALUE_INDEX:
        return read_count(option, field, slice_of(value), error);
    case VALUE_PARAMETER:
        ARRAY_PUSH(options->parameters, (Parameter){value, typed.second});
        return (typed.second && *typed.second) ||
               FAIL(error, "--%s needs %s", option->name, option->placeholder);
    case VALUE_PERCENT:
        return read_percent(option, field, value, error);
    default:
        return read_words(option, field, slice_of(value), error);
    }
}

static bool refuse_option(const char *argument, Slice name, Error *error) {
    Text names = {0};
    Text suggestion = {0};
    for (size_t i = 0; i < OPTION_COUNT; i++)
        text_printf(&names, "--%s ", OPTIONS[i].name);
    console_suggest(slice_of(FORMATTED("--%.*s", SLICE_ARGS(name))), text_string(&names),
                    &suggestion);
    error_format(error, "there is no option %s%s", argument,
                 suggestion.length ? suggestion.data : "; see dnnlens --help");
    text_free(&names);
    text_free(&suggestion);
    return false;
}

static const char *name_of_letter(char letter) {
    for (const Option *option = OPTIONS; option < OPTIONS + OPTION_COUNT; option++) {
        if (option->letter == letter)
            return option->name;
    }
    return "";
}

// Takes an option, and its value, off the arguments. Names are never abbreviated, so that a new
// option cannot break a script.
static bool take_option(char ***next, Typed *typed, Error *error) {
    const char *argument = *(*next)++;
    Slice rest = slice_of(argument);
    slice_skip(&rest, argument[1] == '-' ? "--" : "-");
    typed->name = slice_take(&rest, '=');
    typed->value = strchr(argument, '=') ? rest.data : NULL;
    if (argument[1] != '-')
        typed->name = slice_of(argument[2] ? "" : name_of_letter(argument[1]));
    const Option *option = find_option(typed->name, ~0U);
    if (!option)
        return refuse_option(argument, slice_trim(slice_of(argument), "-"), error);
    if (option->type == VALUE_NONE)
        return !typed->value || FAIL(error, "--%s takes no value", option->name);
    if (!typed->value && **next)
        typed->value = *(*next)++;
    if (option->type == VALUE_PARAMETER && **next)
        typed->second = *(*next)++;
    return typed->value || FAIL(error, "--%s needs %s", option->name, option->placeholder);
}

static void take_operand(Options *options, char *argument, bool literal) {
    int command =
        options->command_given || options->operands.count || literal ? -1 : command_find(argument);
    if (command >= 0) {
        options->command = (CommandId)command;
        options->command_given = true;
    } else {
        ARRAY_PUSH(options->operands, argument);
    }
}

static bool apply(Options *options, Typed typed, Error *error) {
    const Option *option = find_option(typed.name, 1U << options->command);
    if (option)
        return store(options, option, typed, error);
    CommandId owner = 0;
    while (!find_option(typed.name, 1U << owner))
        owner++;
    return FAIL(error, "%s has no option --%.*s; %s has", COMMANDS[options->command].name,
                SLICE_ARGS(typed.name), COMMANDS[owner].name);
}

// A first operand that is no file is more likely a mistyped command, and explains a wrong option.
static bool check_command(const Options *options, Error *error) {
    if (options->command_given || !options->operands.count ||
        access(options->operands.items[0], F_OK) == 0)
        return true;
    Text suggestion = {0};
    Text names = {0};
    command_list(&names);
    bool good = !*console_suggest(slice_of(options->operands.items[0]), names.data, &suggestion) ||
                FAIL(error, "there is no command or file '%s'%s", options->operands.items[0],
                     suggestion.data);
    text_free(&suggestion);
    text_free(&names);
    return good;
}

bool options_parse(Options *options, char **arguments, Error *error) {
    *options = (Options){.max_ops = DEFAULT_MAX_OPS,
                         .time_limit = DEFAULT_TIME_LIMIT,
                         .sort = NOT_GIVEN,
                         .fail_on = NOT_GIVEN,
                         .framework = NOT_GIVEN,
                         .explain = NOT_GIVEN,
                         .kernels = NOT_GIVEN,
                         .dtype = NOT_GIVEN,
                         .stationary = NOT_GIVEN,
                         .to = NOT_GIVEN};
    ARRAY(Typed) typed = {0};
    bool good = true;
    bool literal = false;
    for (char **next = arguments; good && *next;) {
        if (!literal && string_is(*next, "--")) {
            literal = true;
            next++;
        } else if (!literal && (*next)[0] == '-' && (*next)[1]) {
            ARRAY_EXTEND(typed, typed.count + 1);
            good = take_option(&next, &typed.items[typed.count - 1], error);
        } else {
            take_operand(options, *next++, literal);
            // What follows a program's name is its own.
            literal =
                literal || (COMMANDS[options->command].takes_program && options->operands.count);
        }
    }
    if (!options->command_given && options->operands.count &&
        string_is(options->operands.items[0], "help")) {
        int topic = options->operands.count > 1 ? command_find(options->operands.items[1]) : -1;
        options->help = true;
        options->command_given = topic >= 0;
        options->command = topic >= 0 ? (CommandId)topic : COMMAND_SUMMARY;
    }
    options->threshold = COMMANDS[options->command].threshold;
    good = good && (options->help || check_command(options, error));
    for (size_t i = 0; good && i < typed.count; i++)
        good = apply(options, typed.items[i], error);
    free(typed.items);
    ARRAY_PUSH(options->operands, NULL);
    options->operands.count--;
    return good;
}

void options_free(Options *options) {
    free(options->operands.items);
    free(options->parameters.items);
}
