#include "trace/spans.h"

#include <math.h>

static bool separates(char c) {
    return strchr(". /:#[]", c) != NULL;
}

static const char *fold_numbers(Spans *spans, const char *name) {
    AutoText folded = {0};
    for (const char *at = name; *at;) {
        size_t digits = at == name || separates(at[-1]) ? strspn(at, "0123456789") : 0;
        bool number = digits && separates(at[digits]);
        text_append(&folded, number ? slice_of("*") : (Slice){at, 1});
        at += number ? digits : 1;
    }
    return interner_printable(spans->strings, text_slice(&folded));
}

static const char *label_of(Spans *spans, const SpanRecord *record) {
    uint32_t id = interner_add(&spans->names, record->name);
    if (id == spans->labels.count)
        ARRAY_PUSH(spans->labels,
                   fold_numbers(spans, interner_printable(spans->strings, record->name)));
    return spans->labels.items[id];
}

size_t spans_staying(Spans *spans, const OpenSpans *open, const SpanRecord *record) {
    const char *name = interner_printable(spans->strings, record->name);
    const char *label = label_of(spans, record);
    for (size_t depth = open->count; depth-- > 0;) {
        const Span *span = &spans->all.items[open->items[depth]];
        if (record->ends ? span->name == name : spans_module_of(spans, span)->label == label)
            return depth;
    }
    return open->count;
}

// The number that a name ends in, if it is a word of its own.
static Slice last_number(const char *name) {
    Slice word = slice_trim(slice_of(name), "]");
    const char *first = slice_end(word);
    while (first > word.data && is_digit(first[-1]))
        first--;
    return first == word.data || separates(first[-1]) ? slice_between(first, slice_end(word))
                                                      : slice_of("");
}

static int32_t module_of(Spans *spans, int32_t parent, const char *name, const SpanRecord *record) {
    Module module = {parent, 0, label_of(spans, record),
                     interner_printable(spans->strings, record->type), .first_name = name};
    uintptr_t key[] = {(uintptr_t)parent, (uintptr_t)module.label, (uintptr_t)module.type};
    uint32_t id = interner_add(&spans->module_ids, KEY_OF(key));
    if (id == spans->modules.count) {
        if (parent != NO_MODULE) {
            const Module *outer = &spans->modules.items[parent];
            module.depth = outer->depth + 1;
            module.in_layer = outer->is_layer || outer->in_layer;
            module.is_layer = !module.in_layer && last_number(name).length;
        }
        ARRAY_PUSH(spans->modules, module);
    }
    return (int32_t)id;
}

static uint32_t add_span(Spans *spans, Span span) {
    uint64_t key[] = {(uintptr_t)span.name, (uint64_t)span.module << 2 | span.level,
                      isnan(span.batch) ? UINT64_MAX : (uint64_t)span.batch,
                      isnan(span.length) ? UINT64_MAX : (uint64_t)span.length};
    uint32_t id = interner_add(&spans->span_ids, KEY_OF(key));
    if (id < spans->all.count)
        return id;
    ARRAY_PUSH(spans->all, span);
    Slice number = last_number(span.name ? span.name : "");
    uint64_t sibling[] = {(uint64_t)span.module, hash_slice(number)};
    size_t known = interner_count(&spans->sibling_ids);
    if (number.length && interner_add(&spans->sibling_ids, KEY_OF(sibling)) == known)
        spans->modules.items[span.module].siblings++;
    return id;
}

uint32_t spans_begin(Spans *spans, OpenSpans *open, const SpanRecord *record) {
    const char *name = interner_printable(spans->strings, record->name);
    int32_t parent =
        open->count ? spans->all.items[open->items[open->count - 1]].module : NO_MODULE;
    int32_t module = module_of(spans, parent, name, record);
    uint32_t id = add_span(spans, (Span){!open->count                            ? SPAN_OF_PASS
                                         : spans->modules.items[module].is_layer ? SPAN_OF_LAYER
                                                                                 : SPAN_OF_MODULE,
                                         name, module, record->batch, record->length});
    ARRAY_PUSH(*open, id);
    return id;
}

Spans spans_new(Interner *strings) {
    Spans spans = {.strings = strings};
    add_span(&spans, (Span){SPAN_OF_PASS, NULL, NO_MODULE, NAN, NAN});
    add_span(&spans, (Span){SPAN_OF_LAYER, NULL, NO_MODULE, NAN, NAN});
    return spans;
}

void spans_free(Spans *spans) {
    FREE_ALL(spans->modules.items, spans->all.items, spans->labels.items);
    Interner *interners[] = {&spans->module_ids, &spans->span_ids, &spans->sibling_ids,
                             &spans->names};
    for (size_t i = 0; i < COUNT_OF(interners); i++)
        interner_free(interners[i]);
}

const char *module_own_label(const Spans *spans, const Module *module) {
    const char *outer = module->depth ? spans->modules.items[module->parent].label : "";
    const char *rest =
        *outer && string_starts(module->label, outer) ? module->label + strlen(outer) : "";
    return *rest && separates(*rest) && rest[1] ? rest + (*rest != '[') : module->label;
}
