#include "cli/invocation.h"

// Their values are lists, which a setting extends.
#define LISTS "GLIBC_TUNABLES LD_PRELOAD"

typedef ARRAY(Text) Assignments;

static void add_quoted(Text *line, const char *word) {
    bool plain = *word;
    for (const char *at = word; *at; at++)
        plain = plain && (is_alphanumeric(*at) || strchr("_-+=:,./@%", *at));
    if (plain) {
        text_add(line, word);
        return;
    }
    // What a terminal cannot show is written in bash's escapes.
    AutoText printable = {0};
    text_append_printable(&printable, slice_of(word));
    bool escaped = !string_is(text_string(&printable), word);
    text_add(line, escaped ? "$'" : "'");
    for (; *word; word++) {
        if (escaped && !is_alphanumeric(*word) && *word != ' ')
            text_printf(line, "\\x%02x", (unsigned char)*word);
        else
            text_append(line, *word == '\'' ? slice_of("'\\''") : (Slice){word, 1});
    }
    text_add(line, "'");
}

static void assign(Assignments *assignments, Slice name, Slice value, Text *overrides) {
    Label prefix = label_printf("%.*s=", SLICE_ARGS(name));
    const char *own = getenv(FORMATTED("%.*s", SLICE_ARGS(name)));
    bool extends = slice_is_one_of(name, LISTS) && own && *own;
    if (own && (extends ? memmem(own, strlen(own), value.data, value.length) != NULL
                        : slice_is(value, own)))
        return;
    FOR_EACH (earlier, *assignments) {
        if (string_starts(earlier->data, prefix.text)) {
            text_printf(earlier, ":%.*s", SLICE_ARGS(value));
            return;
        }
    }
    if (own && *own && !extends) {
        text_join(overrides, " and ", "%s", prefix.text);
        text_append_printable(overrides, slice_of(own));
    }
    Text assignment = {0};
    text_printf(&assignment, "%s%s%s%.*s", prefix.text, extends ? own : "", extends ? ":" : "",
                SLICE_ARGS(value));
    ARRAY_PUSH(*assignments, assignment);
}

bool invocation_enter(Comparison *comparison, const char *name, char *const *program,
                      const Choice *choices, size_t count) {
    AUTO_FREE Assignments assignments = {0};
    AutoText overrides = {0};
    for (size_t i = 0; i < count; i++) {
        if (choices[i].setting->threads && choices[i].is_for_tensorflow)
            assign(&assignments, slice_of("TF_NUM_INTRAOP_THREADS"),
                   slice_of(choices[i].value.text), &overrides);
        for (Slice rest = slice_of(choices[i].setting->assignments); rest.length;) {
            Slice value = slice_take(&rest, ' ');
            Slice variable = slice_take(&value, '=');
            assign(&assignments, variable,
                   slice_is(value, "{}") ? slice_of(choices[i].value.text) : value, &overrides);
        }
    }
    AUTO_FREE ARRAY(char *) words = {0}; // to run it
    AutoText line = {0};                 // for a shell
    ARRAY_PUSH(words, "env");
    FOR_EACH (assignment, assignments) {
        const char *value = strchr(assignment->data, '=') + 1;
        ARRAY_PUSH(words, assignment->data);
        text_append(&line, slice_between(assignment->data, value));
        add_quoted(&line, value);
        text_add(&line, " ");
    }
    for (; *program; program++) {
        ARRAY_PUSH(words, *program);
        add_quoted(&line, *program);
        text_add(&line, program[1] ? " " : "");
    }
    ARRAY_PUSH(words, NULL);
    bool differs = !count || assignments.count;
    if (differs)
        text_add(&comparison_add(comparison, label_printf("%s", name), line.data, words.items)
                      ->overrides,
                 text_string(&overrides));
    FOR_EACH (assignment, assignments)
        text_free(assignment);
    return differs;
}
