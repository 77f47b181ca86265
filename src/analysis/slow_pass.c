#include "analysis/slow_pass.h"

#include "base/stats.h"
#include "profile/passes.h"

enum { MOST_PEERS = 9 };

typedef struct {
    SlowPass *slow;
    int64_t number;
    Pass peers[MOST_PEERS]; // nearest first
    const Part *own;
} Comparing;

static void find_pass(void *context, const Pass *pass) {
    Comparing *comparing = context;
    if (pass->number == comparing->number)
        comparing->slow->pass = *pass;
}

static double size_distance(const Pass *a, const Pass *b) {
    return fabs(log2(pass_size(a) / pass_size(b)));
}

// By size, and then by time, since a machine's speed drifts.
static bool is_nearer(const Pass *a, const Pass *b, const Pass *to) {
    int order = ORDER(size_distance(a, to), size_distance(b, to));
    return order ? order < 0 : llabs(a->number - to->number) < llabs(b->number - to->number);
}

static void consider_peer(void *context, const Pass *pass) {
    Comparing *comparing = context;
    const Pass *own = &comparing->slow->pass;
    size_t *count = &comparing->slow->peers;
    if (!pass->measured || pass->pattern != own->pattern || pass->segment == own->segment ||
        pass->wall <= 0)
        return;
    size_t at = *count;
    *count += *count < MOST_PEERS;
    for (; at && is_nearer(pass, &comparing->peers[at - 1], own); at--) {
        if (at < MOST_PEERS)
            comparing->peers[at] = comparing->peers[at - 1];
    }
    if (at < MOST_PEERS)
        comparing->peers[at] = *pass;
}

// Attention grows faster with the size than the other ops, so unlike peers are a last resort.
static void drop_unlike_peers(Comparing *comparing) {
    SlowPass *slow = comparing->slow;
    size_t alike = 0;
    while (alike < slow->peers && size_distance(&comparing->peers[alike], &slow->pass) <= 1)
        alike++;
    slow->peers_are_unlike = !alike;
    slow->peers = alike ? alike : slow->peers;
}

// Each peer is scaled to the usual time of this size, so that it gives only its proportions.
static void add_row(const Comparing *comparing, SlowPassRow row, BinSet bins) {
    SlowPass *slow = comparing->slow;
    double peers[MOST_PEERS] = {0};
    FOR_EACH_POINTER (bin, bins) {
        double ns = (double)(row.op ? bin->cost.busy : bin->cost.gap);
        row.ns += bin->part == comparing->own ? ns : 0;
        for (size_t peer = 0; peer < slow->peers; peer++) {
            const Pass *pass = &comparing->peers[peer];
            peers[peer] += pass->segment == bin->part->segment.index
                               ? ns * slow->usual / (double)pass->wall
                               : 0;
        }
    }
    row.usual = stats_median(peers, slow->peers);
    if (row.op && row.samples.ns <= slow_pass_row_extra(&row) / 2)
        row.samples = (SampleMix){0};
    if (row.ns != 0 || row.usual != 0)
        ARRAY_PUSH(slow->rows, row);
}

// The gap before a layer's span counts for that layer.
static int32_t layer_of(const Bin *place, BinSet all) {
    bool before_layer = place->next_span && place->next_span->level == SPAN_OF_LAYER;
    for (size_t i = place->index; before_layer && i < all.count; i++) {
        if (all.items[i]->span == place->next_span)
            return all.items[i]->layer;
    }
    return place->layer;
}

static void add_place(const Comparing *comparing, const Group *place) {
    const Bin *top = bins_top_op(place->bins);
    SlowPassRow row = {
        layer_of(group_first(place), comparing->slow->bins->all), top ? top : group_first(place),
        .samples = bins_mix(place->bins, (Filter){.slices = ONLY_SAMPLES, .part = comparing->own})};
    add_row(comparing, row, place->bins);
    row.samples =
        bins_mix(place->bins, (Filter){.slices = ONLY_SAMPLES_IN_CALLS, .part = comparing->own});
    AutoGroups ops = group_by(place->bins, (Filter){.slices = ONLY_CALLS}, BY(KEY_SIGNATURE));
    FOR_EACH (op, ops) {
        row.op = group_first(op);
        for (size_t i = op->bins.count; i-- > 0;)
            row.op = op->bins.items[i]->part == comparing->own ? op->bins.items[i] : row.op;
        add_row(comparing, row, op->bins);
    }
}

static void find_worst_layer(SlowPass *slow) {
    size_t layers = slow->structure->patterns.items[slow->pass.pattern].outline->layers.count;
    AUTO_FREE double *extras = alloc_zeroed(layers, sizeof *extras);
    FOR_EACH (row, slow->rows) {
        if (row->layer != NO_LAYER && (size_t)row->layer < layers)
            extras[row->layer] += slow_pass_row_extra(row);
    }
    double extra = (double)slow->pass.wall - slow->usual;
    for (size_t layer = 0; extra > 0 && layer < layers; layer++) {
        if (extras[layer] > fmax(extra / 2, slow->worst_layer_extra)) {
            slow->worst_layer = (int32_t)layer;
            slow->worst_layer_extra = extras[layer];
        }
    }
}

static int by_extra(const void *a, const void *b) {
    return ORDER(slow_pass_row_extra(b), slow_pass_row_extra(a));
}

static void compare_with_peers(Comparing *comparing) {
    SlowPass *slow = comparing->slow;
    uint64_t segments[MOST_PEERS + 1] = {slow->pass.segment};
    for (size_t peer = 0; peer < slow->peers; peer++)
        segments[peer + 1] = comparing->peers[peer].segment;
    slow->bins = bins_of_passes(slow->structure, segments, slow->peers + 1);
    for (size_t i = 0; i < slow->bins->parts.count; i++) {
        if (slow->bins->parts.items[i]->segment.index == slow->pass.segment)
            comparing->own = slow->bins->parts.items[i];
    }
    AutoGroups places =
        group_by(slow->bins->all, (Filter){0}, BY(KEY_LAYER, KEY_PLACE, KEY_NEXT_SPAN));
    FOR_EACH (place, places)
        add_place(comparing, place);
    ARRAY_SORT(slow->rows, by_extra);
    find_worst_layer(slow);
}

SlowPass slow_pass_new(const Structure *structure, int64_t number) {
    SlowPass slow = {structure, .usual = NAN, .worst_layer = NO_LAYER};
    Comparing comparing = {&slow, number, .own = NULL};
    passes_show(structure, find_pass, &comparing);
    if (slow.pass.segment)
        passes_show(structure, consider_peer, &comparing);
    drop_unlike_peers(&comparing);
    if (slow.peers)
        slow.usual =
            latency_usual(&structure->patterns.items[slow.pass.pattern].latency, &slow.pass);
    if (!isnan(slow.usual))
        compare_with_peers(&comparing);
    return slow;
}

void slow_pass_free(SlowPass *slow) {
    if (slow->bins)
        bins_free(slow->bins);
    FREE_ALL(slow->bins, slow->rows.items);
}

SlowPassRow slow_pass_rest(const SlowPass *slow, size_t rows) {
    SlowPassRow rest = {NO_LAYER, .ns = (double)slow->pass.wall, .usual = slow->usual};
    for (size_t i = 0; i < rows; i++) {
        rest.ns -= slow->rows.items[i].ns;
        rest.usual -= slow->rows.items[i].usual;
    }
    return rest;
}
