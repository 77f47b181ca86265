#include "report/export/benchdnn_case.h"

#include <stdlib.h>

// The converter prints reals as Python does, with a ".0" on whole ones.
static Label real_label(Slice text) {
    Label label = label_printf("%.15g", strtod(FORMATTED("%.*s", SLICE_ARGS(text)), NULL));
    return strpbrk(label.text, ".en") ? label : label_printf("%s.0", label.text);
}

// Writes up to three arguments, without those at the end that have their default value.
static void add_arguments(Slice arguments, const char *const defaults[3], Text *line) {
    Label values[3];
    size_t count = 0;
    for (size_t i = 0; i < 3; i++) {
        Slice value = slice_take(&arguments, ':');
        values[i] = !value.length              ? label_printf("%s", defaults[i])
                    : strchr(defaults[i], '.') ? real_label(value)
                                               : label_printf("%.*s", SLICE_ARGS(value));
        count = string_is(values[i].text, defaults[i]) ? count : i + 1;
    }
    for (size_t i = 0; i < count; i++)
        text_printf(line, ":%s", values[i].text);
}

static void add_post_op(Slice entry, Text *line) {
    Slice name = slice_take(&entry, ':');
    if (slice_is(name, "dw") || slice_skip(&name, "dw_")) {
        Slice kernel = slice_is(name, "dw") ? slice_take(&entry, ':') : name;
        Slice type = slice_take(&entry, ':');
        text_printf(line, "dw:%.*s:%.*s", SLICE_ARGS(kernel),
                    SLICE_ARGS(type.length ? type : slice_of("f32")));
        return;
    }
    text_append(line, name);
    if (slice_is(name, "sum")) {
        // 2.3 wrote the type where the zero point now is.
        Slice rest = entry;
        Slice scale = slice_take(&rest, ':');
        Label modern = label_printf("%.*s:0:%.*s", SLICE_ARGS(scale), SLICE_ARGS(rest));
        add_arguments(rest.length && is_letter(rest.data[0]) ? slice_of(modern.text) : entry,
                      (const char *[]){"1.0", "0", ""}, line);
    } else if (slice_starts(name, "eltwise_")) {
        add_arguments(entry, (const char *[]){"0.0", "0.0", "1.0"}, line);
    } else if (slice_is(name, "binary_select")) {
        Slice type = slice_take(&entry, ':');
        Slice mask = slice_take(&entry, ':');
        Slice tag = slice_take(&entry, ':');
        tag = slice_is(tag, "any") ? slice_of("") : tag;
        text_printf(line, ":%.*s.%.*s%s%.*s:0", SLICE_ARGS(type), SLICE_ARGS(mask),
                    tag.length ? "." : "", SLICE_ARGS(tag));
    } else if (entry.length && !(slice_is(name, "prelu") && slice_is(entry, "0"))) {
        text_printf(line, ":%.*s",
                    (int)(entry.length - (slice_ends(entry, ":any") ? strlen(":any") : 0)),
                    entry.data);
    }
}

// An entry is ARG:MASK, and then a value, or a type with groups and modes.
static void add_quantization(Slice entry, const char *made_up, const char *usual_type, Text *line) {
    Slice argument = slice_take(&entry, ':');
    Slice mask = slice_take(&entry, ':');
    if (slice_is(mask, "common")) {
        text_printf(line, "%.*s:common:%.*s", SLICE_ARGS(argument), SLICE_ARGS(entry));
        return;
    }
    Slice type = entry.length && is_letter(entry.data[0]) ? slice_take(&entry, ':') : slice_of("");
    Slice groups =
        type.length && slice_count_digits(entry) ? slice_take(&entry, ':') : slice_of("");
    bool host = slice_find(entry, "host_scalar");
    Slice policy = slice_find(entry, "dynamic_mx")   ? slice_of("mx")
                   : slice_find(entry, "dynamic_fp") ? slice_of("dynamic_fp")
                   : host                            ? slice_of("host_scalar")
                                                     : mask;
    text_printf(line, "%.*s:%.*s", SLICE_ARGS(argument), SLICE_ARGS(policy));
    if (host || slice_is(mask, "0"))
        text_printf(line, ":%s", made_up);
    if (groups.length || (type.length && !slice_is(type, usual_type)))
        text_printf(line, ":%.*s", SLICE_ARGS(type));
    if (groups.length)
        text_printf(line, ":%.*s", SLICE_ARGS(groups));
}

static void add_quantizations(Slice list, const char *option, const char *made_up,
                              const char *usual_type, Text *line) {
    for (const char *separator = option; list.length; separator = "+") {
        text_add(line, separator);
        add_quantization(slice_take(&list, '+'), made_up, usual_type, line);
    }
}

// '+' separates entries, but is also in numbers such as 3.4e+38.
static Slice take_entry(Slice *list) {
    Slice entry = slice_take(list, '+');
    while (slice_count_digits(*list))
        entry = slice_between(entry.data, slice_end(slice_take(list, '+')));
    return entry;
}

static void add_dropout(const Op *op, Text *line) {
    if (!strstr(op->attrs, "attr-dropout"))
        return;
    Slice rest = field_value(op->attrs, "attr-dropout");
    Slice tag = slice_take(&rest, ':');
    slice_take(&rest, ':'); // the seed's type
    bool offset = slice_is(slice_take(&rest, ':'), "1");
    text_add(line, " --attr-dropout=0.5:12345");
    if (tag.length)
        text_printf(line, ":%.*s:%s%s", SLICE_ARGS(tag), offset ? "987654321" : "0",
                    slice_is(rest, "1") ? ":1" : "");
}

void benchdnn_attrs(const Op *op, Text *line) {
    static const char *const copied[][2] = {
        {"attr-scratchpad", "scratchpad"},
        {"attr-fpmath", "fpmath"},
        {"attr-fpmath_mode", "fpmath"},
        {"attr-acc-mode", "acc-mode"},
        {"attr-acc", "acc-mode"},
        {"attr-rounding-mode", "rounding-mode"},
        {"attr-deterministic", "deterministic"},
    };
    Slice post_ops = field_value(op->attrs, "attr-post-ops");
    for (const char *separator = " --attr-post-ops="; post_ops.length; separator = "+") {
        text_add(line, separator);
        add_post_op(take_entry(&post_ops), line);
    }
    // Output scales became scales of the weights, or of a reorder's source.
    Slice scales = field_value(op->attrs, "attr-scales");
    Slice output = field_value(op->attrs, "attr-oscale");
    Label converted =
        label_printf("%s:%.*s", op->tensors->weights->bits ? "wei" : "src",
                     SLICE_ARGS(op->op_class == CLASS_CONVOLUTION && slice_starts(output, "2")
                                    ? slice_of("per_oc")
                                    : output));
    add_quantizations(scales.length || !output.length ? scales : slice_of(converted.text),
                      " --attr-scales=", "0.5", "f32", line);
    add_quantizations(field_value(op->attrs, "attr-zero-points"), " --attr-zero-points=", "1",
                      "s32", line);
    add_quantizations(field_value(op->attrs, "attr-precomputed-reductions"),
                      " --attr-precomputed-reductions=", "1", "s32", line);
    for (size_t i = 0; i < COUNT_OF(copied); i++) {
        Slice value = field_value(op->attrs, copied[i][0]);
        slice_skip(&value, "fpmath_mode_");
        if (value.length)
            text_printf(line, " --attr-%s=%.*s", copied[i][1], SLICE_ARGS(value));
    }
    add_dropout(op, line);
}
