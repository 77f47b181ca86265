// The rows of the per-op report: ops, or groups of them, with their statistics.
#pragma once

#include "analysis/modules/shares.h"
#include "analysis/usage.h"
#include "base/regex.h"
#include "profile/keys.h"

typedef struct {
    KeyList by;         // empty: a row per op
    Regex *match;       // optional; tried once per op, on its keys' values joined by blanks
    const Usage *usage; // optional: adds the steady figures
    double passes;      // steady ones; 0 or NAN if unknown
    bool steady_only;
    const OpShares *shares; // needed to group by module
} OpsQuery;

// Times are ns. `flops` and `bytes` are those of its mean call, or NAN if any op's are unknown.
typedef struct {
    const Op *op;       // its first
    const char *module; // when grouped by it
    uint16_t mixed;     // a bit per Key on which its ops differ
    uint8_t purpose;
    Tally time;
    Tally steady;
    Tally created;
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
    double calls_per_pass; // steady means; NAN without passes
    double ns_per_pass;
    Spot first_seen;
    const Children *children; // when it is one op: those that ran inside it, costliest first
    size_t child_count;
} OpRow;

typedef struct {
    ARRAY(OpRow) rows; // costliest first
    Children *children;
    int64_t whole_ns; // what shares are of: all calls, or all steady ones, matched or not
} OpRows;

OpRows op_rows_new(const Trace *trace, const OpsQuery *options, Error *error);
void op_rows_free(OpRows *groups);

double op_rows_share(const OpRows *groups, int64_t ns);

// NULL when the group's ops differ on the key.
const char *op_row_value(const OpRow *group, Key key);
