#include "parse/attrs.h"

// Takes "name:value;" or "name:'a;b;';" off the field.
static Slice take_item(Slice *field, Slice *name) {
    *name = slice_take(field, ':');
    if (!slice_skip(field, "'"))
        return slice_take(field, ';');
    Slice value = slice_trim(slice_take(field, '\''), ";");
    slice_skip(field, ";");
    return value;
}

static void append_list(Text *modern, const char *name, Slice list, char separator) {
    text_add(modern, name);
    while (list.length) {
        text_append(modern, slice_take(&list, separator));
        text_add(modern, list.length ? "+" : "");
    }
}

void attrs_modernize(Slice field, Text *modern) {
    field = slice_trim(field, " ");
    if (!slice_ends(field, ";") || slice_starts(field, "attr-")) {
        text_append(modern, field);
        return;
    }
    while (field.length) {
        Slice name;
        Slice value = take_item(&field, &name);
        text_separate(modern, " ");
        if (slice_is(name, "scratchpad_mode"))
            text_add(modern, "attr-scratchpad:user");
        else if (slice_is(name, "post_ops"))
            append_list(modern, "attr-post-ops:", value, ';');
        else if (slice_is(name, "scales"))
            append_list(modern, "attr-scales:", value, '_');
        else if (slice_is(name, "zero_points"))
            append_list(modern, "attr-zero-points:", value, '_');
        else
            text_printf(modern, "%s%.*s:%.*s", slice_is(name, "oscale") ? "attr-" : "",
                        SLICE_ARGS(name), SLICE_ARGS(value));
    }
}
