// How long a pattern's passes take for their size, and which of them took longest for it.
#pragma once

#include "base/sketch.h"
#include "profile/pass.h"

enum { SLOW_PASSES_KEPT = 3 };

typedef struct {
    Pass items[SLOW_PASSES_KEPT]; // worst first
    size_t count;
} WorstPasses;

// A zeroed Latency is ready.
typedef struct {
    ARRAY(Pass) first;   // they wait here until the line is fitted to them
    size_t fitted;       // how many it was fitted to
    double base;         // ns
    double slope;        // ns per unit of size
    WorstPasses slowest; // for their size; only those that stand out
    WorstPasses longest; // whatever their size
    Pass middle;         // of the median size, among the first
    Sketch at_middle;    // the times of all passes, scaled to that size
} Latency;

// Takes a measured pass.
void latency_add(Latency *latency, const Pass *pass);
void latency_finish(Latency *latency);
void latency_free(Latency *latency);

// Whether its size alone makes it stand out among the passes.
bool latency_is_large(const Latency *latency, const Pass *pass);

// The usual time of a pass of this one's size. NAN with too few others to tell.
double latency_usual(const Latency *latency, const Pass *pass);
