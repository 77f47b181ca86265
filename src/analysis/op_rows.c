#include "analysis/op_rows.h"

#include "base/stats.h"
#include "model/cost.h"

static bool matches(const Bin *bin, const OpsQuery *query, Error *error) {
    AutoText joined = {0};
    bool found = !query->match;
    for (Key key = 0; key < KEY_COUNT && !found && !error_is_set(error); key++) {
        const char *value =
            key < OP_KEY_COUNT || key_list_has(&query->by, key) ? key_text(bin, key) : "";
        if (!*value)
            continue;
        found = regex_search(query->match, slice_of(value), NULL, error);
        text_join(&joined, " ", "%s", value);
    }
    return found ||
           (!error_is_set(error) && regex_search(query->match, text_slice(&joined), NULL, error));
}

// A partition's line names no operations, so its FLOPs are those of the primitives inside it.
static double *sum_inner_flops(const Trace *trace) {
    double *flops = alloc_zeroed(trace_op_count(trace), sizeof *flops);
    FOR_EACH (children, trace->children) {
        const Op *op = trace_op(trace, children->op);
        flops[children->parent] +=
            op->op_kind == KIND_PARTITION ? 0 : op_flops(op) * (double)children->tally.calls;
    }
    return flops;
}

// Until the row is whole, `flops` and `bytes` are sums.
static void add_op(OpRow *row, const Trace *trace, const double *inner_flops, const Group *op_calls,
                   double median) {
    const Bin *bin = group_first(op_calls);
    const Op *op = bin->op;
    double calls = (double)op_calls->cost.calls;
    double inner = op->op_kind == KIND_PARTITION ? inner_flops[op->id] : 0;
    for (Key key = 0; key < OP_KEY_COUNT && bin != row->bin; key++)
        row->mixed |= (uint16_t)((key_text(bin, key) != key_text(row->bin, key)) << key);
    row->flops +=
        calls * (inner > 0 ? inner / (double)trace_op_logged(trace, op->id).calls : op_flops(op));
    row->bytes += calls * op_bytes(op);
    row->at_medians += calls * median;
}

static void add_ops(OpRow *row, const Trace *trace, const double *inner_flops, const Group *group) {
    AutoGroups ops = group_by(group->bins, (Filter){0}, BY(KEY_OP));
    FOR_EACH (op, ops) {
        AUTO(sketch_free) Sketch durations = bins_durations(op->bins);
        add_op(row, trace, inner_flops, op, sketch_median(&durations));
    }
}

static OpRow row_of(const Trace *trace, const OpRows *rows, const OpsQuery *query,
                    const Group *group) {
    const Bin *first = group_first(group);
    AUTO(sketch_free)
    Sketch merged = group->bins.count > 1 ? bins_durations(group->bins) : (Sketch){0};
    const Sketch *durations = group->bins.count > 1 ? &merged : &first->durations;
    Cost steady = bins_cost(group->bins, (Filter){.scope = SCOPE_STEADY});
    Cost in_pattern =
        rows->pattern ? bins_cost(group->bins, pattern_filter(rows->pattern)) : (Cost){0};
    double passes = rows->passes;
    // A worker's calls are those of its own passes.
    if (in_pattern.calls &&
        (key_list_has(&query->by, KEY_PROCESS) || key_list_has(&query->by, KEY_THREAD))) {
        AutoGroups own = group_by(group->bins, pattern_filter(rows->pattern), BY(KEY_PART));
        passes = group_segments(&own.all);
    }
    bool logs_creations = trace->created.calls + trace->compiled.calls > 0;
    double creates = logs_creations && !key_list_has_places(&query->by) ? 0 : NAN;
    return (OpRow){first,
                   .rank_ns =
                       (query->ranks_by_work ? bins_cost(group->bins, (Filter){.scope = SCOPE_WORK})
                                             : group->cost)
                           .logged,
                   .time = {group->cost.calls, group->cost.logged},
                   .steady_calls = trace->keeps_calls ? (double)steady.calls : NAN,
                   .steady_ns = trace->keeps_calls ? (double)steady.logged : NAN,
                   .creates = creates,
                   .create_ns = creates,
                   .first = (double)first->first_ns,
                   .min = (double)durations->min,
                   .median = sketch_median(durations),
                   .p95 = sketch_quantile(durations, 0.95),
                   .max = (double)durations->max,
                   .share = op_rows_share(rows, group->cost.logged),
                   .calls_per_pass = ratio((double)in_pattern.calls, passes),
                   .ns_per_pass = ratio((double)in_pattern.logged, passes)};
}

static void set_rates(OpRow *row) {
    row->gflops = ratio(row->flops, row->at_medians);
    row->gbps = ratio(row->bytes, row->at_medians);
    row->flops /= (double)row->time.calls;
    row->bytes /= (double)row->time.calls;
}

// Ops that were created under another descriptor than they ran with still count in their group.
static void add_creations(OpRows *rows, const Profile *profile, const OpsQuery *query,
                          const Groups *groups) {
    const Trace *trace = profile->trace;
    for (size_t id = 0; id < trace->creations.count && !key_list_has_places(&query->by); id++) {
        Bin bin = profile_op_bin(profile, trace_op(trace, id));
        const Group *group = groups_find(groups, &bin);
        if (!group || !matches(&bin, query, trace->failure))
            continue;
        OpRow *row = &rows->rows.items[group - groups->items];
        row->creates += (double)trace->creations.items[id].all.calls;
        row->create_ns += (double)trace->creations.items[id].all.ns;
    }
}

static int by_time(const void *left, const void *right) {
    const OpRow *a = left;
    const OpRow *b = right;
    int order =
        a->rank_ns != b->rank_ns ? ORDER(b->rank_ns, a->rank_ns) : ORDER(b->time.ns, a->time.ns);
    return order ? order : ORDER(a->bin->op->id, b->bin->op->id);
}

static int by_parent_and_time(const void *left, const void *right) {
    const Children *a = left;
    const Children *b = right;
    return a->parent != b->parent ? ORDER(a->parent, b->parent) : ORDER(b->tally.ns, a->tally.ns);
}

static void attach_children(OpRows *rows, const Profile *profile, const Groups *groups) {
    const Trace *trace = profile->trace;
    size_t count = trace->children.count;
    rows->children = alloc_copy(trace->children.items, count, sizeof *rows->children);
    array_sort(rows->children, count, sizeof *rows->children, by_parent_and_time);
    for (const Children *children = rows->children + count; children-- > rows->children;) {
        Bin parent = profile_op_bin(profile, trace_op(trace, children->parent));
        const Group *group = groups_find(groups, &parent);
        if (group) {
            rows->rows.items[group - groups->items].children = children;
            rows->rows.items[group - groups->items].child_count++;
        }
    }
}

OpRows op_rows_new(const Profile *profile, const OpsQuery *query) {
    const Trace *trace = profile->trace;
    Filter filter = query->scope == SCOPE_STEADY ? profile_steady_filter(profile)
                                                 : (Filter){.scope = query->scope};
    filter.slices = ONLY_CALLS;
    OpRows rows = {.whole_ns = bins_cost(profile->bins, filter).logged,
                   .pattern = structure_counted_main(profile->main)};
    rows.passes = rows.pattern ? profile_passes_of(profile, rows.pattern) : NAN;
    AUTO_FREE BinSet matching = {0};
    for (size_t i = 0; i < profile->bins.count; i++) {
        if (profile->bins.items[i]->op && matches(profile->bins.items[i], query, trace->failure))
            ARRAY_PUSH(matching, profile->bins.items[i]);
    }
    AutoGroups groups = group_by(matching, filter, query->by.count ? &query->by : BY(KEY_OP));
    AUTO_FREE double *inner_flops = sum_inner_flops(trace);
    FOR_EACH (group, groups) {
        OpRow row = row_of(trace, &rows, query, group);
        if (query->by.count)
            add_ops(&row, trace, inner_flops, group);
        else
            add_op(&row, trace, inner_flops, group, row.median);
        set_rates(&row);
        ARRAY_PUSH(rows.rows, row);
    }
    if (!rows.rows.count)
        return rows;
    add_creations(&rows, profile, query, &groups);
    if (!query->by.count && query->scope == SCOPE_ALL)
        attach_children(&rows, profile, &groups);
    ARRAY_SORT(rows.rows, by_time);
    return rows;
}

void op_rows_free(OpRows *rows) {
    FREE_ALL(rows->rows.items, rows->children);
}

double op_rows_share(const OpRows *rows, int64_t ns) {
    return ratio((double)ns, (double)rows->whole_ns);
}

const char *op_row_value(const OpRow *row, Key key) {
    return row->mixed >> key & 1 ? NULL : key_text(row->bin, key);
}
