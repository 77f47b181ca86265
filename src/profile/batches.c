#include "profile/batches.h"

#include <sys/param.h>

// How far a group's series have been filled.
typedef struct {
    uint64_t seen;
    uint64_t total;
} Progress;

// A bin's group in each of the two sets, plus one; or 0.
typedef struct {
    uint32_t pattern;
    uint32_t op;
} Homes;

typedef struct {
    bool by_call;
    GroupSeries *of_patterns;
    Series *of_ops;
    Progress *patterns;
    Progress *ops;
    Bins *bins;
    Homes *homes; // by bin
    uint64_t segment;
} Batching;

// How many of `total` items fall in `batch` when item i goes to batch i * count / total.
static double batch_size(size_t batch, size_t count, uint64_t total) {
    uint64_t first = (batch * total + count - 1) / count;
    uint64_t end = ((batch + 1) * total + count - 1) / count;
    return (double)(end - first);
}

void series_set_mean(Series *series, double periods) {
    uint64_t total = periods > (double)series->count ? (uint64_t)periods : series->count;
    series->mean = 0;
    for (size_t batch = 0; batch < series->count; batch++)
        series->mean +=
            series->values[batch] * batch_size(batch, series->count, total) / (double)total;
}

static void add_time(Series *series, Progress progress, int64_t ns) {
    series->count = (size_t)MIN(progress.total, (uint64_t)SERIES_LENGTH);
    if (progress.total)
        series->values[(MAX(progress.seen, 1) - 1) * series->count / progress.total] += (double)ns;
}

static void divide(Series *series, uint64_t total) {
    for (size_t batch = 0; batch < series->count; batch++)
        series->values[batch] /= batch_size(batch, series->count, total);
    series_set_mean(series, (double)total);
}

static bool add_slices(void *context, const Segment *segment, const TimeSlice *slices,
                       size_t count) {
    Batching *batching = context;
    for (const TimeSlice *slice = slices; slice < slices + count; slice++) {
        Homes homes = batching->homes[bins_find(batching->bins, segment, slice)->index];
        if (!homes.pattern)
            continue;
        Progress *progress = &batching->patterns[homes.pattern - 1];
        progress->seen +=
            batching->by_call ? slice->type == SLICE_CALL : segment->index != batching->segment;
        batching->segment = segment->index;
        add_time(&batching->of_patterns[homes.pattern - 1].logged, *progress, slice->duration);
        add_time(&batching->of_patterns[homes.pattern - 1].wall, *progress,
                 slice->busy + slice->gap);
        if (!homes.op)
            continue;
        Progress *own = &batching->ops[homes.op - 1];
        *own = batching->by_call ? (Progress){own->seen + 1, own->total} : *progress;
        add_time(&batching->of_ops[homes.op - 1], *own, slice->duration);
    }
    return true;
}

static void walk_thread(Batching *batching, const Structure *structure, const Groups *patterns,
                        const Groups *ops) {
    batching->bins = (Bins *)&structure->bins;
    batching->homes = alloc_zeroed(structure->bins.all.count, sizeof(Homes));
    batching->segment = 0;
    for (size_t i = 0; i < structure->bins.all.count; i++) {
        const Bin *bin = structure->bins.all.items[i];
        const Group *pattern = groups_find(patterns, bin);
        const Group *op =
            pattern && bin->op && bin->part->segment.steady ? groups_find(ops, bin) : NULL;
        batching->homes[i] = (Homes){pattern ? (uint32_t)(pattern - patterns->items) + 1 : 0,
                                     op ? (uint32_t)(op - ops->items) + 1 : 0};
    }
    walk(&structure->route, WITHOUT_SAMPLES, add_slices, batching);
    free(batching->homes);
}

void batches_fill(const Profile *profile, bool by_call, const Groups *patterns,
                  GroupSeries *of_patterns, const Groups *ops, Series *of_ops) {
    Batching batching = {by_call, of_patterns, of_ops,
                         alloc_zeroed(patterns->count, sizeof(Progress)),
                         .ops = alloc_zeroed(ops->count, sizeof(Progress))};
    for (size_t i = 0; i < patterns->count; i++)
        batching.patterns[i].total =
            by_call ? patterns->items[i].cost.calls : (uint64_t)group_segments(&patterns->items[i]);
    for (size_t i = 0; i < ops->count; i++)
        batching.ops[i].total = ops->items[i].cost.calls;
    FOR_EACH (structure, profile->structures)
        walk_thread(&batching, structure, patterns, ops);
    for (size_t i = 0; i < patterns->count; i++) {
        divide(&of_patterns[i].logged, batching.patterns[i].total);
        divide(&of_patterns[i].wall, batching.patterns[i].total);
    }
    for (size_t i = 0; i < ops->count; i++)
        divide(&of_ops[i], batching.ops[i].total);
    FREE_ALL(batching.patterns, batching.ops);
}
