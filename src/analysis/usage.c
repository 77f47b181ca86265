#include "analysis/usage.h"

#include "model/cost.h"
#include "parse/sizes.h"
#include "profile/reorders.h"

static void add_steady(OpUsage *usage, const Trace *trace, const Bin *bin) {
    const char *module = span_label(
        &trace->spans, bin->span ? (size_t)(bin->span - trace->spans.all.items) : NO_SPAN);
    int64_t total = usage->gaps.total + bin->gaps.total;
    if (!usage->steady.count) {
        usage->steady_spot = bin->first_seen;
        usage->module = module;
    }
    usage->has_other_modules |= module != usage->module;
    sketch_merge(&usage->steady, &bin->durations);
    if (bin->gaps.longest > usage->gaps.longest) {
        usage->gaps = bin->gaps;
        usage->gap_file = bin->first_seen.file;
    }
    usage->gaps.total = total;
    usage->producer = bin->producer ? bin->producer : usage->producer;
    tally_add(&usage->fusable, bin->fusable);
}

// A matmul has no backward direction, so only the order of a pass can show that it trains.
static bool trains(const Profile *profile) {
    const Pattern *main = structure_counted_main(profile->main);
    bool found = main && main->outline->purpose == PURPOSE_TRAINING;
    FOR_EACH_OP (op, profile->trace)
        found |= op->direction != FORWARD;
    return found;
}

// The log cannot tell weights of one size and layout apart, so most of their products decide.
static void find_repacked(Usage *usage, const Profile *profile) {
    AUTO(interner_free) Interner weights = {0};
    AUTO_FREE double *packings = alloc_zeroed(usage->count, sizeof *packings);
    AUTO_FREE double *products = alloc_zeroed(usage->count, sizeof *products);
    FOR_EACH_OP (op, profile->trace) {
        double calls = (double)usage->ops[op->id].steady.count;
        if (profile->purposes[op->id] == REORDER_WEIGHTS)
            packings[tensor_set_add(&weights, op->problem.src, op->tensors->dst->tag)] += calls;
        else if (op_is_product(op))
            products[tensor_set_add(&weights, op->problem.weights, op->tensors->weights->tag)] +=
                calls;
    }
    FOR_EACH_OP (op, profile->trace) {
        if (!op_is_product(op))
            continue;
        uint32_t own = tensor_set_add(&weights, op->problem.weights, op->tensors->weights->tag);
        usage->ops[op->id].is_repacked = packings[own] > products[own] / 2;
    }
}

// PyTorch gives a Conv1d to oneDNN as such an image. One of a single pixel is pooled, not a
// sequence.
static bool convolves_sequences(const Usage *usage, const Trace *trace) {
    int64_t lead = 0;
    FOR_EACH_OP (op, trace) {
        Keyed sizes;
        if (op->op_class != CLASS_CONVOLUTION || !keyed_parse(&sizes, slice_of(op->shape)))
            continue;
        bool is_row = op->problem.rank == 4 && keyed_get(&sizes, "ih", 0) == 1 &&
                      keyed_get(&sizes, "iw", 0) > 1;
        lead += (is_row ? 1 : -1) * usage->ops[op->id].steady.total;
    }
    return lead > 0;
}

Usage usage_new(const Profile *profile) {
    size_t count = trace_op_count(profile->trace);
    Filter filter = profile_steady_filter(profile);
    Cost steady = bins_cost(profile->bins, filter);
    Usage usage = {alloc_zeroed(count, sizeof(OpUsage)),
                   count,
                   {steady.calls, steady.logged},
                   steady.gap,
                   steady.busy + steady.gap,
                   .trains = trains(profile)};
    FOR_EACH_POINTER (bin, profile->bins) {
        if (bin->op && filter_keeps_part(filter, bin->part))
            add_steady(&usage.ops[bin->op->id], profile->trace, bin);
        else if (bin->op && !bin_pattern(bin))
            tally_add(&usage.ops[bin->op->id].outside, (Tally){bin->cost.calls, bin->cost.logged});
    }
    find_repacked(&usage, profile);
    usage.convolves_sequences = convolves_sequences(&usage, profile->trace);
    return usage;
}

void usage_free(Usage *usage) {
    for (size_t i = 0; i < usage->count; i++)
        sketch_free(&usage->ops[i].steady);
    free(usage->ops);
}
