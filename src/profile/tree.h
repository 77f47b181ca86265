// The time of each module in a pattern's passes. Figures are means, so that a module's children and
// its own work add up to it.
#pragma once

#include "profile/groups.h"

typedef struct {
    const Module *module;
    bool own; // the work of `module` outside its children
    double calls;
    double wall;   // these are ns per pass; NAN where spans have no times
    double logged; // with a call running
    double unlogged;
    double sampled;
    double share; // of the pass

    // What fills a row without children: its costliest op, or else its samples.
    const Bin *top_op;
    SampleMix samples;
} ModuleRow;

typedef struct {
    ARRAY(ModuleRow) rows; // each is followed by its children; the first is the pass
    double passes;
} ModuleTree;

ModuleTree module_tree_new(const Structure *structure, const struct Pattern *pattern);

// Its wall time, or else its logged time.
static inline double module_row_time(const ModuleRow *row) {
    return isnan(row->wall) ? row->logged : row->wall;
}
