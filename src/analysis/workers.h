// What each process of a recording did.
#pragma once

#include "profile/profile.h"

// Times are ns per pass after warm-up, with the time between the passes, and NAN without samples.
typedef struct {
    const Process *process;
    double threads; // that made calls
    double passes;  // whole ones, of all patterns; NAN where they are unknown
    double mean;    // of the main pattern's passes after warm-up
    double cycle;   // all of its time
    double communication;
    double data;
    double without_cpu;
    double gil;
} Worker;

typedef struct {
    ARRAY(Worker) all; // by rank, and those that did no work last
    size_t working;
} Workers;

// Empty unless the log says which process made each call.
Workers workers_new(const Structure *structure);
void workers_free(Workers *workers);

// The median of its passes of the main pattern, from another walk.
double worker_median_pass(const Structure *structure, const Worker *worker);

// The worker that the others wait for in communication, or NULL. `others` is set to the one of them
// that waits for a median time.
const Worker *workers_straggler(const Workers *workers, const Worker **others);
