#include "analysis/op_rows.h"

#include "base/stats.h"
#include "model/cost.h"
#include "profile/reorders.h"

typedef struct {
    const Trace *trace;
    const OpsQuery *options;
    uint8_t *purposes;
    double *inner_flops; // by op: of all the calls nested in it
    Interner ids;
    ARRAY(Sketch) merged; // by group, when there are keys
    Text subject;
    Error *error;
} Grouping;

static bool matches(Grouping *grouping, const Op *op) {
    if (!grouping->options->match)
        return true;
    text_truncate(&grouping->subject, 0);
    for (Key key = 0; key < OP_KEY_COUNT; key++) {
        const char *value = op_key_value(op, grouping->purposes[op->id], key);
        if (*value && !error_is_set(grouping->error) &&
            regex_search(grouping->options->match, slice_of(value), NULL, grouping->error))
            return true;
        if (*value)
            text_separate(&grouping->subject, " ");
        text_add(&grouping->subject, value);
    }
    return !error_is_set(grouping->error) &&
           regex_search(grouping->options->match, text_slice(&grouping->subject), NULL,
                        grouping->error);
}

static Slice group_key(const Grouping *grouping, const Op *op, const char *module,
                       const char *values[KEY_COUNT]) {
    const KeyList *by = &grouping->options->by;
    for (size_t i = 0; i < by->count; i++)
        values[i] = by->keys[i] == KEY_MODULE
                        ? module
                        : op_key_value(op, grouping->purposes[op->id], by->keys[i]);
    return (Slice){(const char *)values, by->count * sizeof *values};
}

// A partition's line names no operations, so its FLOPs are those of the primitives inside it.
static double *sum_inner_flops(const Trace *trace) {
    double *flops = alloc_zeroed(trace_op_count(trace), sizeof *flops);
    for (size_t i = 0; i < trace->children.count; i++) {
        const Children *children = &trace->children.items[i];
        const Op *op = trace_op(trace, children->op);
        flops[children->parent] +=
            op->op_kind == KIND_PARTITION ? 0 : op_flops(op) * (double)children->tally.calls;
    }
    return flops;
}

static void set_quantiles(OpRow *group, const Sketch *time) {
    group->min = (double)time->min;
    group->median = sketch_median(time);
    group->p95 = sketch_quantile(time, 0.95);
    group->max = (double)time->max;
}

// All of an op's calls as one share, which borrows their sketch.
static OpShare whole_op(const Trace *trace, const OpsQuery *options, size_t id) {
    const OpTotals *totals = &trace->totals.items[id];
    const OpUsage *usage = options->usage ? &options->usage->ops[id] : NULL;
    Tally steady = usage ? (Tally){usage->steady.count, usage->steady.total} : (Tally){0};
    return usage && options->steady_only
               ? (OpShare){trace_op(trace, id), NULL, usage->steady, steady, usage->first_steady_ns,
                           usage->steady_spot}
               : (OpShare){trace_op(trace, id), NULL, totals->time, steady, totals->first_ns,
                           totals->first_seen};
}

static void add_share(Grouping *grouping, OpRow *group, const OpShare *share) {
    const Op *op = share->op;
    const Sketch *time = &share->time;
    const OpTotals *totals = &grouping->trace->totals.items[op->id];
    Spot seen = share->first_seen;
    if (!group->time.calls || seen.file < group->first_seen.file ||
        (seen.file == group->first_seen.file && seen.line < group->first_seen.line)) {
        group->first_seen = seen;
        group->first = (double)share->first_ns;
    }
    for (Key key = 0; key < OP_KEY_COUNT; key++) {
        if (op_key_value(op, grouping->purposes[op->id], key) !=
            op_key_value(group->op, group->purpose, key))
            group->mixed |= (uint16_t)(1U << key);
    }
    double inner = grouping->inner_flops[op->id];
    double flops = op->op_kind == KIND_PARTITION && inner > 0 ? inner / (double)totals->time.count
                                                              : op_flops(op);
    tally_add(&group->time, (Tally){time->count, time->total});
    tally_add(&group->steady, share->steady);
    group->flops += flops * (double)time->count;
    group->bytes += op_bytes(op) * (double)time->count;
    group->at_medians += sketch_median(time) * (double)time->count;
}

// Until now `flops` and `bytes` were sums.
static void set_rates(OpRow *group, const OpRows *groups, double passes) {
    group->gflops = ratio(group->flops, group->at_medians);
    group->gbps = ratio(group->bytes, group->at_medians);
    group->flops /= (double)group->time.calls;
    group->bytes /= (double)group->time.calls;
    group->share = op_rows_share(groups, group->time.ns);
    group->calls_per_pass = ratio((double)group->steady.calls, passes);
    group->ns_per_pass = ratio((double)group->steady.ns, passes);
}

static Tally creations_of(const Trace *trace, size_t id) {
    return id < trace->creations.count ? trace->creations.items[id].all : (Tally){0};
}

// Ops that were created under another descriptor than they ran with still count in their group.
static void add_creations(Grouping *grouping, OpRows *groups) {
    for (size_t id = 0; id < grouping->trace->creations.count; id++) {
        const char *values[KEY_COUNT];
        const Op *op = trace_op(grouping->trace, id);
        uint32_t row = interner_find(&grouping->ids, group_key(grouping, op, NULL, values));
        if (row < groups->rows.count && matches(grouping, op))
            tally_add(&groups->rows.items[row].created, creations_of(grouping->trace, id));
    }
}

static int by_time(const void *left, const void *right) {
    const OpRow *a = left;
    const OpRow *b = right;
    return a->time.ns != b->time.ns ? ORDER(b->time.ns, a->time.ns) : ORDER(a->op->id, b->op->id);
}

static int by_parent_and_time(const void *left, const void *right) {
    const Children *a = left;
    const Children *b = right;
    return a->parent != b->parent ? ORDER(a->parent, b->parent) : ORDER(b->tally.ns, a->tally.ns);
}

// The rows are still in the order of their ops.
static void attach_children(OpRows *groups, const Trace *trace) {
    size_t count = trace->children.count;
    groups->children = alloc_copy(trace->children.items, count, sizeof *groups->children);
    array_sort(groups->children, count, sizeof *groups->children, by_parent_and_time);
    size_t next = 0;
    for (size_t row = 0; row < groups->rows.count; row++) {
        OpRow *group = &groups->rows.items[row];
        while (next < count && groups->children[next].parent < group->op->id)
            next++;
        group->children = groups->children + next;
        for (; next < count && groups->children[next].parent == group->op->id; next++)
            group->child_count++;
    }
}

OpRows op_rows_new(const Trace *trace, const OpsQuery *options, Error *error) {
    Grouping grouping = {.trace = trace,
                         .options = options,
                         .purposes = reorders_classify(trace),
                         .inner_flops = sum_inner_flops(trace),
                         .error = error};
    OpRows groups = {0};
    const OpShares *shares = options->shares;
    for (size_t i = 0; i < (shares ? shares->count : trace_op_count(trace)); i++) {
        OpShare share = shares ? shares->items[i] : whole_op(trace, options, i);
        const Op *op = share.op;
        const Sketch *time = &share.time;
        groups.whole_ns += time->total;
        if (!time->count || !matches(&grouping, op))
            continue;
        const char *values[KEY_COUNT];
        size_t row =
            options->by.count
                ? interner_add(&grouping.ids, group_key(&grouping, op, share.module, values))
                : groups.rows.count;
        if (row >= groups.rows.count)
            ARRAY_PUSH(
                groups.rows,
                (OpRow){.op = op, .module = share.module, .purpose = grouping.purposes[op->id]});
        add_share(&grouping, &groups.rows.items[row], &share);
        if (options->by.count) {
            ARRAY_EXTEND(grouping.merged, row + 1);
            sketch_merge(&grouping.merged.items[row], time);
        } else {
            set_quantiles(&groups.rows.items[row], time);
            groups.rows.items[row].created = creations_of(trace, op->id);
        }
    }
    for (size_t row = 0; options->by.count && row < groups.rows.count; row++) {
        set_quantiles(&groups.rows.items[row], &grouping.merged.items[row]);
        sketch_free(&grouping.merged.items[row]);
    }
    for (size_t row = 0; row < groups.rows.count; row++)
        set_rates(&groups.rows.items[row], &groups, options->passes);
    if (options->by.count)
        add_creations(&grouping, &groups);
    else if (!options->steady_only)
        attach_children(&groups, trace);
    ARRAY_SORT(groups.rows, by_time);
    free(grouping.merged.items);
    free(grouping.purposes);
    free(grouping.inner_flops);
    text_free(&grouping.subject);
    interner_free(&grouping.ids);
    return groups;
}

void op_rows_free(OpRows *groups) {
    free(groups->rows.items);
    free(groups->children);
}

double op_rows_share(const OpRows *groups, int64_t ns) {
    return ratio((double)ns, (double)groups->whole_ns);
}

const char *op_row_value(const OpRow *group, Key key) {
    return group->mixed >> key & 1 ? NULL : op_key_value(group->op, group->purpose, key);
}
