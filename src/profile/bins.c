#include "profile/bins.h"

#include "base/stats.h"
#include "profile/profile.h"

enum { RECENT_BITS = 14, RECENT_WAYS = 4 };

// The key has a bin's op or function and its type in its first word, its part in its second, and
// its place in both.
enum { TYPE_SHIFT = 56, PART_BITS = 24 };

struct RecentBin {
    uint64_t key[2];
    Bin *bin;
};

// Stand-ins for time that has no sample of its own.
static const Function UNKNOWN = {.kind.wall_class = WALL_UNKNOWN};
static const Function HOOK = {.kind.wall_class = WALL_LOGGING, .name = "reporting modules"};

static uint32_t part_of(Bins *bins, const Segment *segment) {
    uint64_t owner = bins->passes ? segment->index
                     : bins->structure->profile->options.by_thread
                         ? segment->thread->index
                         : segment->thread->process->index;
    uint64_t key = owner << 16 | (uint64_t)(uint8_t)segment->pattern << 8 |
                   (uint64_t)segment->phase << 2 | (uint64_t)segment->after_warm_up << 1 |
                   segment->measured;
    if (bins->recent && key == bins->part_key)
        return bins->part;
    if (!bins->recent)
        bins->recent = alloc_zeroed((1 << RECENT_BITS) + RECENT_WAYS, sizeof *bins->recent);
    bins->part_key = key;
    bins->part = interner_add(&bins->part_ids, KEY_OF(key));
    if (bins->part == bins->parts.count)
        ARRAY_PUSH(bins->parts,
                   alloc_copy(&(Part){bins->structure, *segment, bins->part, .segments = 0}, 1,
                              sizeof(Part)));
    return bins->part;
}

static Bin *add_bin(Bins *bins, Bin bin) {
    bool idle = bin.part->segment.phase == PHASE_IDLE;
    if (bin.function)
        bin.wall_class = idle && (bin.function == &UNKNOWN || function_sleeps(bin.function))
                             ? WALL_IDLE
                             : bin.function->kind.wall_class;
    bin.index = (uint32_t)bins->all.count;
    Bin *kept = memcpy(arena_alloc(&bins->ids.arena, sizeof bin), &bin, sizeof bin);
    ARRAY_PUSH(bins->all, kept);
    return kept;
}

static Bin *look_up(Bins *bins, const uint64_t key[2], const TimeSlice *slice) {
    uint32_t id = interner_add(&bins->ids, (Slice){(const char *)key, 2 * sizeof *key});
    if (id < bins->all.count)
        return (Bin *)bins->all.items[id];
    const Profile *profile = bins->structure->profile;
    const Stream *stream = bins->structure->stream;
    uint32_t what = key[0] & MAX_OP_ID;
    Bin bin = {.type = (uint8_t)(key[0] >> TYPE_SHIFT),
               .wall_class = WALL_UNKNOWN,
               .part = bins->parts.items[key[1] % (1 << PART_BITS)],
               .span = slice->span == NO_SPAN ? NULL : trace_span(profile->trace, slice->span),
               .next_span = slice->next_span == NO_SPAN
                                ? NULL
                                : trace_span(profile->trace, slice->next_span),
               .slot = slice->slot,
               .layer = slice->layer,
               .first_seen = {stream->file, slice->line},
               .first_ns = slice->duration};
    if (bin.type == SLICE_SAMPLE || bin.type == SLICE_SAMPLE_IN_CALL)
        bin.function = &stream->recording->functions.items[what];
    if (bin.type == SLICE_CALL) {
        const Op *op = bin.op = trace_op(profile->trace, what);
        bin.wall_class = signature_class(profile->signatures, op);
        bin.purpose = profile->purposes[op->id];
        bin.takes_post_ops = op->op_kind == KIND_CONVOLUTION || op->op_kind == KIND_DECONVOLUTION ||
                             op->op_kind == KIND_INNER_PRODUCT || op->op_kind == KIND_MATMUL;
    }
    return add_bin(bins, bin);
}

// A slot implies its stack, and a module stands for all its spans.
static inline void place_of(const Bins *bins, const Segment *segment, const TimeSlice *slice,
                            uint64_t place[2]) {
    const Route *route = &bins->structure->route;
    uint64_t layer = 0;
    uint64_t span = 0;
    if (bins->passes) {
        layer = (uint16_t)slice->layer;
        span = (uint64_t)slice->next_span << 20 | slice->span;
    } else {
        if (slice->slot == NO_SLOT && slice->layer != NO_LAYER)
            layer =
                1 +
                route->segments.patterns.items[segment->pattern].outline.layers.items[slice->layer];
        if (slice->span != NO_SPAN)
            span = 1 + (uint64_t)trace_span(route->trace, slice->span)->module;
    }
    _Static_assert(MOST_SPANS <= 1 << 20 && MAX_OP_ID < 1 << 24, "the key has room for them");
    place[0] = layer << 24 | (uint64_t)(uint16_t)slice->slot << 40;
    place[1] = span << PART_BITS | bins->part;
}

static inline Bin *bin_of(Bins *bins, const uint64_t place[2], SliceType type, uint32_t what,
                          const TimeSlice *slice) {
    uint64_t first = place[0] | (uint64_t)type << TYPE_SHIFT | what;
    RecentBin *home =
        &bins->recent[((first ^ place[1] << 30) * 0x9E3779B97F4A7C15) >> (64 - RECENT_BITS)];
    RecentBin *recent = home;
    for (; recent < home + RECENT_WAYS && recent->bin; recent++) {
        if (recent->key[0] == first && recent->key[1] == place[1])
            return recent->bin;
    }
    recent = recent - home == RECENT_WAYS ? home : recent;
    *recent = (RecentBin){{first, place[1]}, NULL};
    return recent->bin = look_up(bins, recent->key, slice);
}

// A batch norm with given statistics folds into the convolution, so it does not stand between.
// Nor does a reorder, of the result or of anything else.
static void follow_product(Bins *bins, Bin *bin, int64_t duration) {
    const Op *op = bin->op;
    if (bin->takes_post_ops) {
        bins->producer =
            !op->is.blas && op->source != SOURCE_MODULE && op->direction == FORWARD ? op : NULL;
        return;
    }
    bool on_result = op->direction == FORWARD && op->problem.known &&
                     op->problem.src == bins->producer->problem.dst;
    if (on_result && op->op_kind == KIND_ELTWISE) {
        bin->producer = bins->producer;
        tally_add(&bin->fusable, (Tally){1, duration});
    }
    if (!op->is.helper && (!on_result || op->op_kind != KIND_BATCH_NORM))
        bins->producer = NULL;
}

static inline void add_call(Bins *bins, Bin *bin, const TimeSlice *slice) {
    int64_t gap = bins->gap_since_call;
    bin->cost.busy += slice->busy;
    sketch_add(&bin->durations, slice->duration);
    bin->gaps.total += gap;
    if (gap > bin->gaps.longest && bins->previous_call)
        bin->gaps = (GapsBefore){bin->gaps.total, gap, slice->line, bins->previous_call->op,
                                 !bins->previous_stamped};
    if (bin->takes_post_ops || bins->producer)
        follow_product(bins, bin, slice->duration);
    bins->gap_since_call = 0;
    bins->previous_call = bin;
    bins->previous_stamped = slice->stamped;
}

bool bins_add(void *context, const Segment *segment, const TimeSlice *slices, size_t count) {
    Bins *bins = context;
    uint32_t part = part_of(bins, segment);
    if (segment->index && segment->index != bins->segment) {
        bins->parts.items[part]->segments++;
        bins->segment = segment->index;
    }
    bins->parts.items[part]->samples.count += segment->samples.count - bins->samples.count;
    bins->parts.items[part]->samples.weight += segment->samples.weight - bins->samples.weight;
    bins->samples = segment->samples;
    const SampleMark *mark = segment->marks;
    for (const TimeSlice *slice = slices; slice < slices + count; slice++) {
        uint64_t place[2];
        place_of(bins, segment, slice, place);
        for (const SampleMark *end = mark + slice->marks; mark < end; mark++) {
            SliceType type = mark->in_call ? SLICE_SAMPLE_IN_CALL : SLICE_SAMPLE;
            Cost *cost = &bin_of(bins, place, type, mark->function, slice)->cost;
            cost->samples++;
            cost->weight += mark->weight;
        }
        Bin *bin = bin_of(bins, place, slice->type, slice->id, slice);
        bin->cost.gap += slice->gap;
        bins->gap_since_call += segment->steady ? slice->gap : 0;
        if (slice->type == SLICE_CALL)
            add_call(bins, bin, slice);
        else
            bin->cost.spans += slice->type == SLICE_END;
    }
    return true;
}

const Bin *bins_find(Bins *bins, const Segment *segment, const TimeSlice *slice) {
    uint64_t place[2];
    part_of(bins, segment);
    place_of(bins, segment, slice, place);
    return bin_of(bins, place, slice->type, slice->id, slice);
}

// What a part's samples have to share. They count by their weights.
typedef struct {
    double gap;
    double samples;
    double interpreter; // samples
    double spans;
    bool names_python;
    double ns_per_sample;
    double in_hook; // the share of the interpreter's time
} Budget;

static void add_stand_in(Bins *bins, const Part *part, const Function *function, Cost cost) {
    if (cost_attributed(cost) != 0)
        add_bin(bins, (Bin){.cost = cost,
                            .type = SLICE_SAMPLE,
                            .function = function,
                            .part = part,
                            .slot = NO_SLOT,
                            .layer = NO_LAYER});
}

// The gaps are known exactly, and the samples there say how they divide. Where samples are missing,
// as much stays unknown. Where Python's functions have no names, the samples of the hook that
// reports modules are the interpreter's; it times itself.
static void share_out(Bins *bins, Budget *budgets, const double elapsed[2]) {
    const Stream *stream = bins->structure->stream;
    double slack = stream->recording ? stream->recording->most_weight : 1;
    double samples[2] = {slack, slack};
    for (size_t id = 0; id < bins->parts.count; id++)
        samples[bins->parts.items[id]->segment.after_warm_up] +=
            (double)bins->parts.items[id]->samples.weight;
    for (size_t id = 0; id < bins->parts.count; id++) {
        const Part *part = bins->parts.items[id];
        Budget *budget = &budgets[id];
        bool late = part->segment.after_warm_up;
        double named =
            budget->samples > 0
                ? fmax(0, budget->gap) * fmin(1, samples[late] * SAMPLE_PERIOD_NS / elapsed[late])
                : 0;
        budget->ns_per_sample = or_zero(ratio(named, budget->samples));
        double interpreter = budget->interpreter * budget->ns_per_sample;
        double hook =
            budget->names_python
                ? 0
                : fmin(interpreter, or_zero(ratio(stream->span_cost_ns * 2 * budget->spans,
                                                  (double)stream->span_events)));
        budget->in_hook = or_zero(ratio(hook, interpreter));
        add_stand_in(bins, part, &HOOK, (Cost){.sampled = hook});
        add_stand_in(bins, part, &UNKNOWN, (Cost){.unknown = budget->gap - named});
    }
}

void bins_finish(Bins *bins) {
    Budget *budgets = alloc_zeroed(bins->parts.count, sizeof *budgets);
    double elapsed[2] = {0}; // before warm-up ends, and after
    size_t count = bins->all.count;
    for (size_t i = 0; i < count; i++) {
        const Bin *bin = bins->all.items[i];
        Budget *budget = &budgets[bin->part->index];
        double samples = bin->type == SLICE_SAMPLE ? (double)bin->cost.weight : 0;
        budget->gap += (double)bin->cost.gap;
        budget->spans += bin->cost.spans;
        budget->samples += samples;
        budget->names_python |= bin->function && bin->function->mode == MODE_PYTHON;
        budget->interpreter += bin->wall_class == WALL_INTERPRETER ? samples : 0;
        elapsed[bin->part->segment.after_warm_up] += cost_elapsed(bin->cost);
    }
    share_out(bins, budgets, elapsed);
    for (size_t i = 0; i < count; i++) {
        Bin *bin = (Bin *)bins->all.items[i];
        const Budget *budget = &budgets[bin->part->index];
        bin->cost.calls = bin->durations.count;
        bin->cost.logged = bin->durations.total;
        if (bin->type == SLICE_SAMPLE)
            *(bin->wall_class == WALL_UNKNOWN ? &bin->cost.unknown : &bin->cost.sampled) =
                (double)bin->cost.weight * budget->ns_per_sample *
                (bin->wall_class == WALL_INTERPRETER ? 1 - budget->in_hook : 1);
    }
    FREE_ALL(budgets, bins->recent);
    bins->recent = NULL;
}

static bool add_if_wanted(void *context, const Segment *segment, const TimeSlice *slices,
                          size_t count) {
    Bins *bins = context;
    bool more = false;
    for (size_t i = 0; i < bins->pass_count; i++) {
        if (bins->passes[i] == segment->index)
            bins_add(bins, segment, slices, count);
        more |= bins->passes[i] >= segment->index;
    }
    return more;
}

Bins *bins_of_passes(const Structure *structure, const uint64_t *segments, size_t count) {
    Bins bins = {structure, segments, count, .segment = 0};
    walk(&structure->route, WITH_SAMPLES, add_if_wanted, &bins);
    bins_finish(&bins);
    return alloc_copy(&bins, 1, sizeof bins);
}

void bins_free(Bins *bins) {
    for (size_t i = 0; i < bins->all.count; i++)
        sketch_free(&((Bin *)bins->all.items[i])->durations);
    for (size_t i = 0; i < bins->parts.count; i++)
        free(bins->parts.items[i]);
    FREE_ALL(bins->all.items, bins->parts.items, bins->recent);
    interner_free(&bins->ids);
    interner_free(&bins->part_ids);
}
