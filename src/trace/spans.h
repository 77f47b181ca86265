// Named intervals that a program reports. Each beginning or end is an edge, which stands among the
// calls of its stream. Spans that differ only in their numbers are one module of a tree.
#pragma once

#include "base/interner.h"
#include "parse/run_record.h"

enum { NO_MODULE = -1, DEEPEST_SPAN = 200, MOST_EDGES = 1000000 };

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

typedef struct {
    const char *name;
    int32_t module;
    bool ends;
    bool implied; // the log lacks this end
    double batch; // these are NAN unless the program gave them
    double length;
} Edge;

// A zeroed Spans with `strings` set is ready.
typedef struct {
    Interner *strings;
    ARRAY(Module) modules; // a parent comes before its children
    ARRAY(Edge) edges;
    Interner module_ids;
    Interner edge_ids;
    Interner sibling_ids;
    Interner names;
    ARRAY(const char *) labels; // by id in names
} Spans;

// The spans of one stream that have begun and not ended. A zeroed one is ready.
typedef struct {
    ARRAY(uint32_t) edges;
} OpenSpans;

// How many open spans stay open when this record comes. An end closes the span of its name, and a
// beginning one that is the same module, whose end must then be missing.
size_t spans_staying(Spans *spans, const OpenSpans *open, const SpanRecord *record);

// These two return the edge.
uint32_t spans_begin(Spans *spans, OpenSpans *open, const SpanRecord *record);
uint32_t spans_end(Spans *spans, OpenSpans *open, bool implied);

void spans_free(Spans *spans);

static inline const Module *spans_module_of(const Spans *spans, const Edge *edge) {
    return &spans->modules.items[edge->module];
}

// What a module's label adds to its parent's: "mlp".
const char *module_own_label(const Spans *spans, const Module *module);
