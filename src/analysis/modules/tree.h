// The time of each module of a stream's spans, per pattern. Figures are means over the pattern's
// typical passes, so that a module's children and its own work add up to it.
#pragma once

#include "analysis/wall/gaps.h"

typedef struct {
    const Module *module;
    bool own; // the work of `module` outside its children
    double calls;
    double wall;   // these are ns per pass; NAN where spans have no times
    double logged; // with a call running
    double sampled;
    Label mostly; // the op or the samples that fill it; empty where it has children
    double share; // of the pass
} ModuleRow;

typedef struct {
    ARRAY(ModuleRow) rows; // each is followed by its children; the first is the pass
    double passes;
} ModuleTree;

typedef struct {
    const Structure *structure;
    ModuleTree *trees; // by pattern; NULL without spans
} ModuleTrees;

ModuleTrees module_trees_new(const Profile *profile, const Structure *structure);
void module_trees_free(ModuleTrees *trees);

// Its wall time, or else its logged time.
static inline double module_row_time(const ModuleRow *row) {
    return isnan(row->wall) ? row->logged : row->wall;
}
