// The rows of the per-op report: ops, or groups of them, with their statistics.
#pragma once

#include "profile/profile.h"

typedef struct {
    KeyList by;   // empty: a row per op
    Regex *match; // optional; tried on each key's value, and on all of them joined by blanks
    Scope scope;
    bool ranks_by_work; // the order is that of the time after warm-up, whatever the scope
} OpsQuery;

// Times are ns. `flops` and `bytes` are those of its mean call, or NAN if any op's are unknown.
typedef struct {
    const Bin *bin; // its first
    uint16_t mixed; // a bit per key of an op on which its ops differ
    int64_t rank_ns;
    Tally time;
    double steady_calls; // these four are NAN where they are unknown
    double steady_ns;
    double creates;
    double create_ns;
    double first;
    double min;
    double median;
    double p95;
    double max;
    double flops;
    double bytes;
    double at_medians; // its time if each call took its op's median, so that a stall does not count
    double gflops;     // these two are over that time
    double gbps;
    double share;
    double calls_per_pass; // means over the passes of the rows' pattern, or NAN
    double ns_per_pass;

    const Children *children; // when it is one op: those that ran inside it, costliest first
    size_t child_count;
} OpRow;

typedef struct {
    ARRAY(OpRow) rows; // costliest first
    Children *children;
    int64_t whole_ns; // what shares are of: all calls in the scope, matched or not

    const Pattern *pattern; // or NULL
    double passes;          // of that
} OpRows;

OpRows op_rows_new(const Profile *profile, const OpsQuery *query);
void op_rows_free(OpRows *rows);

double op_rows_share(const OpRows *rows, int64_t ns);

// NULL when the group's ops differ on the key.
const char *op_row_value(const OpRow *row, Key key);
