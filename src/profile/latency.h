// How long a pattern's passes take for their size, and which of them took longest for it.
#pragma once

#include "profile/pass.h"

enum { SLOW_PASSES_KEPT = 5 };

// A zeroed Latency is ready.
typedef struct {
    ARRAY(Pass) first;   // they wait here until the line is fitted to them
    size_t fitted;       // how many it was fitted to
    double base;         // ns
    double slope;        // ns per unit of size
    ARRAY(Pass) slowest; // worst first; only those that stand out
} Latency;

// Takes a measured pass.
void latency_add(Latency *latency, const Pass *pass);
void latency_finish(Latency *latency);
void latency_free(Latency *latency);

// The usual time of a pass of this one's size. NAN with too few others to tell.
double latency_usual(const Latency *latency, const Pass *pass);
