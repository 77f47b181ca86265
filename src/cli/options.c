#include "cli/options.h"

#include <unistd.h>

#include "cli/commands.h"
#include "parse/sizes.h"

enum {
    DEFAULT_MAX_OPS = 1000000,
    MOST_SECONDS = 10000000,
    DEFAULT_TIME_LIMIT = 600,
    USUAL_MOST = 2000000000
};

// An option as typed. It is understood once the command is known, which may come after it.
typedef struct {
    const char *name;
    const char *value;
    const char *second;
} Typed;

// Without `command`, any command's option will do.
static const Option *find_option(Slice name, const Command *command) {
    for (const Option *option = OPTIONS; option < OPTIONS + OPTION_COUNT; option++) {
        if (slice_is(name, option->name) && (!command || command_takes(command, option)))
            return option;
    }
    return NULL;
}

static bool refuse_word(const Option *option, Slice word, const char *words) {
    Label suggestion = console_suggest(word, words);
    return REFUSE("--%s: there is no '%.*s'%s%s", option->name, SLICE_ARGS(word),
                  suggestion.text[0] ? suggestion.text : ". The choices are: ",
                  suggestion.text[0] ? "" : words);
}

// Columns also go by their key without its unit, and "total" is "ms".
static int find_word(const Option *option, Slice word, const char *words) {
    int index = slice_word_index(word, words);
    if (index >= 0 || !(option->type == VALUE_COLUMNS || string_is(option->name, "sort")))
        return index;
    index = slice_word_index(slice_of(FORMATTED("%.*s_ms", SLICE_ARGS(word))), words);
    if (index < 0)
        index = slice_word_index(slice_of(FORMATTED("%.*s_pct", SLICE_ARGS(word))), words);
    return index < 0 && slice_is(word, "total") ? slice_word_index(slice_of("ms"), words) : index;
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

static bool read_words(const Option *option, void *field, Slice list) {
    AutoText words = {0};
    option_words(option, &words);
    bool all = option->type == VALUE_COLUMNS && slice_is(list, "all");
    list = all ? text_slice(&words) : list;
    char separator = all ? ' ' : option->type == VALUE_WORD ? '\0' : ',';
    bool good = true;
    do {
        Slice word = slice_trim(slice_take(&list, separator), " ");
        int index = find_word(option, word, text_string(&words));
        good = index >= 0 || refuse_word(option, word, text_string(&words));
        if (good)
            store_word(option, field, index);
    } while (good && list.length);
    return good;
}

static bool read_count(const Option *option, size_t *field, Slice text) {
    size_t least = option->type != VALUE_INDEX;
    size_t most = option->most ? option->most : USUAL_MOST;
    double number = slice_count_digits(text) == text.length ? leading_number(text, -1) : -1;
    if (option->type == VALUE_COUNT_OR_ALL && slice_is(text, "all"))
        *field = SIZE_MAX;
    else if (number >= (double)least && number <= (double)most)
        *field = (size_t)number + !least;
    else
        return REFUSE("--%s takes a whole number from %zu to %zu%s, not '%.*s'", option->name,
                      least, most, option->type == VALUE_COUNT_OR_ALL ? " or 'all'" : "",
                      SLICE_ARGS(text));
    return true;
}

static bool read_seconds(const Option *option, double *seconds, const char *value) {
    char *end = NULL;
    *seconds = strtod(value, &end);
    return (end > value && !*end &&
            (*seconds > 0 || (*seconds == 0 && string_is(option->name, "delay"))) &&
            *seconds <= MOST_SECONDS) ||
           REFUSE("--%s needs a number of seconds, such as 30 or 1.5, and at most %d; not '%s'",
                  option->name, MOST_SECONDS, value);
}

static bool read_percent(const Option *option, double *field, const char *text) {
    char *end = NULL;
    *field = strtod(text, &end) / 100;
    return (end != text && (!*end || string_is(end, "%")) && *field >= 0 && *field <= 100) ||
           REFUSE("--%s takes a percentage such as 10, not '%s'", option->name, text);
}

static bool store(Options *options, const Option *option, Typed typed) {
    const char *value = typed.value;
    void *field = (char *)options + option->offset;
    switch (option->type) {
    case VALUE_NONE:
        *(bool *)field = true;
        return true;
    case VALUE_TEXT:
    case VALUE_FILE:
        *(const char **)field = value;
        return *value || REFUSE("--%s needs a value that is not empty", option->name);
    case VALUE_COUNT:
    case VALUE_COUNT_OR_ALL:
    case VALUE_INDEX:
        return read_count(option, field, slice_of(value));
    case VALUE_PARAMETER:
        ARRAY_PUSH(options->parameters, (Parameter){value, typed.second});
        return (typed.second && *typed.second) ||
               REFUSE("--%s needs %s", option->name, option->placeholder);
    case VALUE_SECONDS:
        return read_seconds(option, field, value);
    case VALUE_PERCENT:
        return read_percent(option, field, value);
    default:
        return read_words(option, field, slice_of(value));
    }
}

static bool refuse_option(const char *argument) {
    Slice name = slice_trim(slice_of(argument), "-");
    AutoText names = {0};
    for (size_t i = 0; i < OPTION_COUNT; i++)
        text_printf(&names, "--%s ", OPTIONS[i].name);
    Label suggestion = console_suggest(slice_of(FORMATTED("--%.*s", SLICE_ARGS(name))), names.data);
    return REFUSE("there is no option %s%s", argument,
                  suggestion.text[0] ? suggestion.text : "; see dnnlens --help");
}

static const Option *find_letter(char letter) {
    for (const Option *option = OPTIONS; option < OPTIONS + OPTION_COUNT; option++) {
        if (option->letter == letter)
            return option;
    }
    return NULL;
}

// Takes an option, and its value, off the arguments. Names are never abbreviated, so that a new
// option cannot break a script.
static bool take_option(char ***next, Typed *typed) {
    const char *argument = *(*next)++;
    Slice rest = slice_of(argument + 2);
    const Option *option = argument[1] == '-' ? find_option(slice_take(&rest, '='), NULL)
                           : argument[2]      ? NULL
                                              : find_letter(argument[1]);
    if (!option)
        return refuse_option(argument);
    *typed = (Typed){option->name, .value = strchr(argument, '=') ? rest.data : NULL};
    if (option->type == VALUE_NONE)
        return !typed->value || REFUSE("--%s takes no value", option->name);
    if (!typed->value && **next)
        typed->value = *(*next)++;
    if (option->type == VALUE_PARAMETER && **next)
        typed->second = *(*next)++;
    return typed->value || REFUSE("--%s needs %s", option->name, option->placeholder);
}

static void take_operand(Options *options, char *argument, bool literal) {
    bool may_be_command = !options->command_given && !options->operands.count && !literal;
    if (may_be_command && command_find(argument)) {
        options->command = command_find(argument);
        options->command_given = true;
    } else {
        ARRAY_PUSH(options->operands, argument);
    }
}

static bool apply(Options *options, Typed typed) {
    const Option *option = find_option(slice_of(typed.name), options->command);
    if (option)
        return store(options, option, typed);
    const Command *owner = COMMANDS;
    while (!find_option(slice_of(typed.name), owner))
        owner++;
    return REFUSE("%s has no option --%s; %s has", options->command->name, typed.name, owner->name);
}

// A first operand that is no file is more likely a mistyped command, and explains a wrong option.
static bool check_command(const Options *options) {
    if (options->command_given || !options->operands.count ||
        access(options->operands.items[0], F_OK) == 0)
        return true;
    AutoText names = {0};
    command_list(&names);
    Label suggestion = console_suggest(slice_of(options->operands.items[0]), names.data);
    return !suggestion.text[0] || REFUSE("there is no command or file '%s'%s",
                                         options->operands.items[0], suggestion.text);
}

bool options_parse(Options *options, char **arguments) {
    *options = (Options){
        .command = COMMANDS, .max_ops = DEFAULT_MAX_OPS, .time_limit = DEFAULT_TIME_LIMIT};
    for (const Option *option = OPTIONS; option < OPTIONS + OPTION_COUNT; option++) {
        if (option->type == VALUE_WORD)
            store_word(option, (char *)options + option->offset, NOT_GIVEN);
    }
    options->format = FORMAT_TABLE;
    ARRAY(Typed) typed = {0};
    bool good = true;
    bool literal = false;
    for (char **next = arguments; good && *next;) {
        if (!literal && string_is(*next, "--")) {
            literal = true;
            next++;
        } else if (!literal && (*next)[0] == '-' && (*next)[1]) {
            ARRAY_EXTEND(typed, typed.count + 1);
            good = take_option(&next, &typed.items[typed.count - 1]);
        } else {
            take_operand(options, *next++, literal);
            // What follows a program's name is its own.
            literal = literal || (options->command->takes_program && options->operands.count);
        }
    }
    if (!options->command_given && options->operands.count &&
        string_is(options->operands.items[0], "help")) {
        const Command *topic =
            options->operands.count > 1 ? command_find(options->operands.items[1]) : NULL;
        options->help = true;
        options->command_given = topic != NULL;
        options->command = topic ? topic : COMMANDS;
    }
    options->threshold = options->command->threshold;
    options->runs = options->command->runs;
    good = good && (options->help || check_command(options));
    for (size_t i = 0; good && i < typed.count; i++)
        good = apply(options, typed.items[i]);
    free(typed.items);
    ARRAY_PUSH(options->operands, NULL);
    options->operands.count--;
    return good;
}

void options_free(Options *options) {
    FREE_ALL(options->operands.items, options->parameters.items);
}
