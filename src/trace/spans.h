// Named intervals that a program reports, or that its markers begin. Spans that differ only in
// their numbers are one module of a tree.
#pragma once

#include "base/interner.h"
#include "parse/run_record.h"

enum { NO_MODULE = -1, DEEPEST_SPAN = 200, MOST_SPANS = 500000 };

typedef struct {
    int32_t parent;
    uint32_t depth;    // 0 for a pass
    const char *label; // "model.layers.*.mlp"
    const char *type;  // or ""
    const char *first_name;
    uint32_t siblings; // how many numbers have stood for the * that it ends in; else 0
    bool is_layer;     // it ends in a number, and nothing around it in its pass does
    bool in_layer;
} Module;

// A marker's span has no name, module or time, and lasts until the next one begins. Nothing counts
// as being in it.
enum { PASS_MARKER_SPAN, LAYER_MARKER_SPAN, NO_SPAN = PASS_MARKER_SPAN };

typedef struct {
    enum { SPAN_OF_PASS, SPAN_OF_LAYER, SPAN_OF_MODULE } level;
    const char *name;
    int32_t module;
    double batch; // these are NAN unless the program gave them
    double length;
} Span;

typedef struct {
    Interner *strings;
    ARRAY(Module) modules; // a parent comes before its children
    ARRAY(Span) all;
    Interner module_ids;
    Interner span_ids;
    Interner sibling_ids;
    Interner names;
    ARRAY(const char *) labels; // by id in names
} Spans;

// The spans of one thread that have begun and not ended, outermost first.
typedef ARRAY(uint32_t) OpenSpans;

Spans spans_new(Interner *strings);

// How many open spans stay open when this record comes. An end closes the span of its name, and a
// beginning one that is the same module, whose end must then be missing.
size_t spans_staying(Spans *spans, const OpenSpans *open, const SpanRecord *record);

// Returns the span's id.
uint32_t spans_begin(Spans *spans, OpenSpans *open, const SpanRecord *record);

void spans_free(Spans *spans);

static inline const Module *spans_module_of(const Spans *spans, const Span *span) {
    return &spans->modules.items[span->module];
}

// The label of a span's module: "" for a pass's own work, and NULL for NO_SPAN.
static inline const char *span_label(const Spans *spans, size_t id) {
    const Span *span = &spans->all.items[id];
    return id == NO_SPAN                 ? NULL
           : span->level == SPAN_OF_PASS ? ""
                                         : spans_module_of(spans, span)->label;
}

// What a module's label adds to its parent's: "mlp".
const char *module_own_label(const Spans *spans, const Module *module);
