#include "report/export/benchdnn_case.h"

#include <math.h>

// The converter prints reals as Python does, with a ".0" on whole ones.
static void add_real(Text *line, double value) {
    Label label = label_printf("%.15g", value);
    text_printf(line, ":%s%s", label.text, strpbrk(label.text, ".en") ? "" : ".0");
}

void benchdnn_dims(Text *line, const char *lead, const Dims *dims) {
    for (size_t i = 0; i < dims->rank; i++)
        text_printf(line, "%s%.0f", i ? "x" : lead, dims->size[i]);
}

static void add_word(Text *line, const char *lead, const Name *word) {
    if (*word->text && !string_is(word->text, "any"))
        text_printf(line, "%s%s", lead, word->text);
}

// Arguments at the end that have their default value are left out.
static void add_post_op(const PostOp *post, Text *line) {
    bool selects = string_is(post->algorithm.text, "binary_select");
    text_printf(line, "%s%s", post->type == POST_DEPTHWISE ? "dw:" : "", post->algorithm.text);
    switch (post->type) {
    case POST_SUM:
        if (post->scale != 1 || post->zero_point || *post->data_type.text)
            add_real(line, post->scale);
        if (post->zero_point || *post->data_type.text)
            text_printf(line, ":%d", post->zero_point);
        add_word(line, ":", &post->data_type);
        break;
    case POST_ELTWISE:
        for (int i = 0; i < (post->scale != 1 ? 3 : post->beta != 0 ? 2 : post->alpha != 0); i++)
            add_real(line, (double[]){post->alpha, post->beta, post->scale}[i]);
        break;
    case POST_BINARY:
        text_printf(line, ":%s%s%d", post->data_type.text, selects ? "." : ":", post->mask);
        add_word(line, selects ? "." : ":", &post->tag);
        benchdnn_dims(line, ":", &post->strides);
        text_add(line, selects ? ":0" : "");
        break;
    case POST_PRELU:
        text_add(line, post->mask ? FORMATTED(":%d", post->mask) : "");
        break;
    case POST_DEPTHWISE:
        add_word(line, ":", &post->data_type);
    }
}

static void add_quantizations(const Quantizations *all, const char *option, const char *made_up,
                              const char *usual_type, Text *line) {
    for (const Quantization *one = all->items; one < all->items + all->count; one++) {
        text_printf(line, "%s%s:", one == all->items ? option : "+", one->argument.text);
        if (!isnan(one->value)) {
            text_printf(line, "common:%g", one->value);
            continue;
        }
        text_add(line, *one->mode.text ? one->mode.text : FORMATTED("%d", one->mask));
        if (!one->mask)
            text_printf(line, ":%s", made_up);
        if (one->groups.rank || !string_is(one->type.text, usual_type))
            add_word(line, ":", &one->type);
        benchdnn_dims(line, ":", &one->groups);
    }
}

void benchdnn_attrs(const Attributes *attributes, Text *line) {
    for (size_t i = 0; i < attributes->post_ops.count; i++) {
        text_add(line, i ? "+" : " --attr-post-ops=");
        add_post_op(&attributes->post_ops.items[i], line);
    }
    add_quantizations(&attributes->scales, " --attr-scales=", "0.5", "f32", line);
    add_quantizations(&attributes->zero_points, " --attr-zero-points=", "1", "s32", line);
    add_quantizations(&attributes->reductions, " --attr-precomputed-reductions=", "1", "s32", line);
    for (size_t mode = 0; mode < ATTR_MODES; mode++) {
        if (*attributes->modes[mode].text)
            text_printf(line, " --attr-%.*s=%s", SLICE_ARGS(slice_word_at(MODE_NAMES, mode)),
                        attributes->modes[mode].text);
    }
    text_add(line, attributes->dropout.is_on ? " --attr-dropout=0.5:12345" : "");
    if (*attributes->dropout.tag.text)
        text_printf(line, ":%s:%s%s", attributes->dropout.tag.text,
                    attributes->dropout.has_offset ? "987654321" : "0",
                    attributes->dropout.is_on_host ? ":1" : "");
}
