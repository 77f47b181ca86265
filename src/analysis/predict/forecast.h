// What a whole pass would take in another type, with another batch, or on another machine.
#pragma once

#include "analysis/predict/prediction.h"

typedef enum {
    SHARE_COMPUTE, // the logged ops, by what limits them afterwards
    SHARE_MEMORY,
    SHARE_OVERHEAD,
    SHARE_UNMODELLED, // logged, without a cost formula
    SHARE_KERNELS,    // sampled, in the framework's own kernels and page faults
    SHARE_CONTENTION, // sampled, waiting for a CPU
    SHARE_REST,       // sampled in anything else, or unlogged
    SHARE_COUNT
} ForecastShare;

// Today's pass, as the log has it. Where passes are unknown, all steady calls are one.
typedef struct {
    const Profile *profile;
    const Usage *usage;
    const Machine *machine; // that the log ran on
    const Pattern *pattern; // or NULL
    double *by_op;          // ns per pass, less its waits for a CPU
    double *calls;          // by op, per pass
    double *today;          // by op: what is predicted for a call, as the op is
    TypeFamily type;        // that most of its products' time is in
    bool convolves;         // for a tenth of the logged time
    Source blas;            // whose f32 products have a tenth of the logged time; or else oneDNN
    double kernels;         // these five are ns per pass
    double allocating;      // the part of the kernels that is page faults and the allocator
    double optimizing;      // and the part in the optimizer's span, which a batch does not change
    double without_cpu;
    double rest; // NAN without timestamps
    double batch;
    bool batch_assumed; // the log cannot tell it from the sequence length
} Baseline;

//  `batch` is the log's, or 0 to find it.
Baseline baseline_new(const Profile *profile, const Usage *usage, const Machine *machine,
                      double batch);
void baseline_free(Baseline *baseline);

// How many times as fast as predicted its ops ran.
double baseline_lead(const Baseline *baseline);

// Without samples, how the unlogged time grows with the batch is unknown, so there must be little.
bool baseline_tells_batches(const Baseline *baseline);

typedef struct {
    Machine machine;
    bool moves;      // it is another machine than the log's, not the same with other threads
    TypeFamily type; // TYPE_OTHER keeps the types
    double batch;    // 0 keeps the batch
} Scenario;

typedef struct {
    Scenario scenario;
    bool threads_change;
    double before[SHARE_COUNT];
    double after[SHARE_COUNT];
    // What 1x1 convolutions add by going to oneDNN. It is negative if they leave it, and NAN if
    // unknown.
    double library_change;
    double today;
    double predicted;
    double speedup; // per sequence, so that a larger batch can gain
    ForecastShare limit;
    double tokens_per_second[2];   // of all sequences, before and after; NAN unless it decodes
    double tokens_per_sequence[2]; // the same, of each
    bool batch_changes;
    bool type_changes;
    bool emulated;         // the machine has no instructions for the type
    bool from_table;       // nobody has measured its rates in the type
    bool outgrows_machine; // it has more threads than the machine that was measured
    bool shares_cores;     // it has more threads than cores
} Forecast;

Variation scenario_variation(const Scenario *scenario, const Baseline *baseline);
Forecast forecast_new(const Baseline *baseline, const Scenario *scenario);

enum { MOST_SUGGESTIONS = 3 };

// The single changes that gain most on `machine`, best first. Returns how many.
size_t forecast_suggest(const Baseline *baseline, const Machine *machine,
                        Forecast suggestions[MOST_SUGGESTIONS]);
