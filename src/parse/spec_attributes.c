// Reads an op's attributes, which attrs_modernize() has put into one syntax.
#include <math.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "parse/spec.h"

static double take_real(Slice *fields, double fallback) {
    Name text = name_of(slice_take(fields, ':'));
    char *end = NULL;
    double value = strtod(text.text, &end);
    return end == text.text || !isfinite(value) ? fallback : value;
}

static int take_integer(Slice *fields) {
    return (int)fmax(INT32_MIN, fmin(INT32_MAX, take_real(fields, 0)));
}

static Name take_word(Slice *fields) {
    return fields->length && is_letter(fields->data[0]) ? name_of(slice_take(fields, ':'))
                                                        : (Name){""};
}

static Dims take_dims(Slice *fields) {
    Dims dims = {0};
    return slice_count_digits(*fields) && dims_parse(&dims, slice_take(fields, ':')) ? dims
                                                                                     : (Dims){0};
}

// '+' separates entries, but is also in numbers such as 3.4e+38.
static Slice take_entry(Slice *list) {
    Slice entry = slice_take(list, '+');
    while (slice_count_digits(*list))
        entry = slice_between(entry.data, slice_end(slice_take(list, '+')));
    return entry;
}

static PostOp read_post_op(Slice entry) {
    Slice name = slice_take(&entry, ':');
    PostOp post = {POST_ELTWISE, name_of(name), .scale = 1};
    if (slice_is(name, "dw") || slice_skip(&name, "dw_")) {
        post.type = POST_DEPTHWISE;
        post.algorithm = slice_is(name, "dw") ? take_word(&entry) : name_of(name);
        post.data_type = entry.length ? take_word(&entry) : (Name){"f32"};
    } else if (slice_is(name, "sum")) {
        post.type = POST_SUM;
        post.scale = take_real(&entry, 1);
        // 2.3 wrote the type where the zero point now is.
        post.zero_point = entry.length && !is_letter(entry.data[0]) ? take_integer(&entry) : 0;
        post.data_type = take_word(&entry);
    } else if (slice_is(name, "prelu")) {
        post.type = POST_PRELU;
        post.mask = take_integer(&entry);
    } else if (slice_starts(name, "binary_")) {
        post.type = POST_BINARY;
        post.data_type = take_word(&entry);
        post.mask = take_integer(&entry);
        post.tag = take_word(&entry);
        post.strides = take_dims(&entry);
    } else {
        post.alpha = take_real(&entry, 0);
        post.beta = take_real(&entry, 0);
        post.scale = take_real(&entry, 1);
    }
    return post;
}

// After its argument, an entry has a mask, and then a value or a type with groups and a mode.
static Quantization read_quantization(Name argument, Slice entry) {
    Quantization read = {argument, .value = NAN};
    if (slice_skip(&entry, "common:")) {
        read.value = take_real(&entry, NAN);
        return read;
    }
    read.mask = take_integer(&entry);
    read.type = take_word(&entry);
    read.groups = *read.type.text ? take_dims(&entry) : (Dims){0};
    slice_skip(&entry, ":");
    read.mode = slice_find(entry, "dynamic_mx")    ? (Name){"mx"}
                : slice_find(entry, "dynamic_fp")  ? (Name){"dynamic_fp"}
                : slice_find(entry, "host_scalar") ? (Name){"host_scalar"}
                                                   : (Name){""};
    return read;
}

static bool read_quantizations(Quantizations *all, Slice list) {
    while (list.length && all->count < MOST_SCALED_ARGUMENTS) {
        Slice entry = take_entry(&list);
        Name argument = name_of(slice_take(&entry, ':'));
        all->items[all->count++] = read_quantization(argument, entry);
    }
    return !list.length;
}

static void read_modes(Attributes *attributes, const char *field) {
    static const char *const older_keys[ATTR_MODES] = {
        [ATTR_FPMATH] = "attr-fpmath_mode", [ATTR_ACCUMULATION] = "attr-acc"};
    for (size_t mode = 0; mode < ATTR_MODES; mode++) {
        Slice value =
            field_value(field, FORMATTED("attr-%.*s", SLICE_ARGS(slice_word_at(MODE_NAMES, mode))));
        value = value.length || !older_keys[mode] ? value : field_value(field, older_keys[mode]);
        slice_skip(&value, "fpmath_mode_");
        attributes->modes[mode] = name_of(value);
    }
}

void attributes_read(Attributes *attributes, const char *field) {
    *attributes = (Attributes){0};
    Slice list = field_value(field, "attr-post-ops");
    while (list.length && attributes->post_ops.count < MOST_POST_OPS)
        attributes->post_ops.items[attributes->post_ops.count++] = read_post_op(take_entry(&list));
    attributes->is_incomplete =
        list.length ||
        !read_quantizations(&attributes->scales, field_value(field, "attr-scales")) ||
        !read_quantizations(&attributes->zero_points, field_value(field, "attr-zero-points")) ||
        !read_quantizations(&attributes->reductions,
                            field_value(field, "attr-precomputed-reductions"));
    Slice output = field_value(field, "attr-oscale");
    if (output.length && !attributes->scales.count)
        attributes->scales = (Quantizations){{read_quantization((Name){"output"}, output)}, 1};
    read_modes(attributes, field);
    Slice dropout = field_value(field, "attr-dropout");
    attributes->dropout.is_on = strstr(field, "attr-dropout");
    attributes->dropout.tag = take_word(&dropout);
    take_word(&dropout); // the seed's type
    attributes->dropout.has_offset = take_integer(&dropout);
    attributes->dropout.is_on_host = take_integer(&dropout);
}
