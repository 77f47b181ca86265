#include "analysis/diff/pool.h"

#include <sys/param.h>

#include "analysis/diff/pairing.h"

// Series hold sums until the end, when each is divided by one of these: its passes or its calls.
// More runs than a series has room for share its places.
typedef struct {
    Snapshot *pool;
    bool per_pass;
    size_t place;
    ARRAY(int) homes; // in the pool, of the patterns of the run being added
    Interner entry_ids;
    ARRAY(Series) pattern_periods;
    ARRAY(Series) entry_calls;
    Series passes;
    Text key;
} Pooling;

// A run's patterns join those of the pool that contain the same, whatever their names. Unless every
// run has passes, all steady calls are one pattern.
static void find_homes(Pooling *pooling, const Snapshot *run) {
    Snapshot *pool = pooling->pool;
    AUTO_FREE Pairs pairs =
        pooling->per_pass ? pairs_find((const Snapshot *[]){pool, run}) : (Pairs){0};
    pooling->homes.count = 0;
    for (int index = 0; index < (int)run->patterns.count; index++) {
        const SnapshotPattern *pattern = &run->patterns.items[index];
        int home = pooling->per_pass ? pairs_lookup(&pairs, AFTER, index)->patterns[BEFORE]
                   : pattern->steady && pool->patterns.count ? 0
                                                             : NO_PATTERN;
        if (home == NO_PATTERN && (pooling->per_pass || pattern->steady)) {
            home = (int)pool->patterns.count;
            ARRAY_PUSH(pool->patterns, (SnapshotPattern){pooling->per_pass ? pattern->name : "",
                                                         pooling->per_pass ? 0 : NAN,
                                                         pattern->steady, .logged.count = 0});
        }
        ARRAY_PUSH(pooling->homes, home);
    }
    ARRAY_EXTEND(pooling->pattern_periods, pool->patterns.count);
}

// Returns the run's steady calls.
static double add_entries(Pooling *pooling, const Snapshot *run) {
    double steady_calls = 0;
    FOR_EACH (entry, run->entries) {
        int pattern =
            entry->pattern == NO_PATTERN ? NO_PATTERN : pooling->homes.items[entry->pattern];
        text_truncate(&pooling->key, 0);
        text_printf(&pooling->key, "%d", pattern);
        for (Key key = 0; key < KEY_COUNT; key++)
            text_printf(&pooling->key, "\n%s", entry->values[key]);
        uint32_t id = interner_add(&pooling->entry_ids, text_slice(&pooling->key));
        if (id == pooling->pool->entries.count) {
            Entry first = {.op = entry->op, .pattern = pattern};
            memcpy(first.values, entry->values, sizeof first.values);
            ARRAY_PUSH(pooling->pool->entries, first);
            ARRAY_EXTEND(pooling->entry_calls, id + 1);
        }
        Entry *pooled = &pooling->pool->entries.items[id];
        tally_add(&pooled->all, entry->all);
        tally_add(&pooled->steady, entry->steady);
        pooled->series.values[pooling->place] += (double)entry->steady.ns;
        pooling->entry_calls.items[id].values[pooling->place] += (double)entry->steady.calls;
        steady_calls += (double)entry->steady.calls;
    }
    return steady_calls;
}

static void add_patterns(Pooling *pooling, const Snapshot *run, double steady_calls) {
    for (int index = 0; index < (int)run->patterns.count; index++) {
        const SnapshotPattern *pattern = &run->patterns.items[index];
        int id = pooling->homes.items[index];
        if (id == NO_PATTERN)
            continue;
        SnapshotPattern *pooled = &pooling->pool->patterns.items[id];
        double periods = isnan(pattern->passes) ? steady_calls : pattern->passes;
        pooled->passes += pattern->passes;
        pooled->logged.values[pooling->place] += pattern->logged.mean * periods;
        pooled->wall.values[pooling->place] += pattern->wall.mean * periods;
        pooling->pattern_periods.items[id].values[pooling->place] +=
            pooling->per_pass ? periods : 0;
    }
    if (!pooling->per_pass && pooling->pattern_periods.count)
        pooling->pattern_periods.items[0].values[pooling->place] += steady_calls;
}

static void add_totals(Pooling *pooling, const Snapshot *run) {
    Snapshot *pool = pooling->pool;
    pool->logged += run->logged;
    pool->elapsed += run->elapsed;
    pool->unlogged += run->unlogged;
    pool->steady_unlogged += run->steady_unlogged;
    pool->unexplained += run->unexplained;
    pool->idle += run->idle;
    pool->sample_period = fmax(pool->sample_period, run->sample_period);
    pooling->passes.values[pooling->place] += run->passes;
    for (unsigned wall_class = 0; pool->sampled && wall_class < WALL_CLASS_COUNT; wall_class++) {
        pool->by_class[wall_class] += run->by_class[wall_class] * run->passes / pool->passes;
        pool->classes_by_run[wall_class].values[pooling->place] +=
            run->by_class[wall_class] * run->passes;
    }
}

// A run that lacks the pattern, or per call the op, gives no sample of it.
static void divide(Series *series, const Series *periods) {
    double time = 0;
    double all = 0;
    for (size_t i = 0; i < SERIES_LENGTH; i++) {
        time += series->values[i];
        all += periods->values[i];
        if (periods->values[i] > 0)
            series->values[series->count++] = series->values[i] / periods->values[i];
    }
    series->mean = or_zero(ratio(time, all));
}

static void divide_all(const Pooling *pooling) {
    Snapshot *pool = pooling->pool;
    for (size_t id = 0; id < pool->entries.count; id++) {
        Entry *entry = &pool->entries.items[id];
        if (entry->pattern != NO_PATTERN)
            divide(&entry->series, pooling->per_pass
                                       ? &pooling->pattern_periods.items[entry->pattern]
                                       : &pooling->entry_calls.items[id]);
    }
    for (size_t id = 0; id < pool->patterns.count; id++) {
        divide(&pool->patterns.items[id].logged, &pooling->pattern_periods.items[id]);
        if (!isnan(pool->elapsed))
            divide(&pool->patterns.items[id].wall, &pooling->pattern_periods.items[id]);
    }
    for (unsigned wall_class = 0; pool->sampled && wall_class < WALL_CLASS_COUNT; wall_class++)
        divide(&pool->classes_by_run[wall_class], &pooling->passes);
}

Snapshot snapshot_pool(const Snapshots *runs, const char *name) {
    Snapshot pool = {.name = name, .runs = runs->count, .sampled = true};
    memcpy(pool.headers, runs->items[0].headers, sizeof pool.headers);
    FOR_EACH (run, *runs) {
        pool.passes += run->passes;
        pool.sampled &= run->sampled;
    }
    Pooling pooling = {.pool = &pool, .per_pass = !isnan(pool.passes)};
    for (size_t i = 0; i < runs->count; i++) {
        pooling.place = i * MIN(runs->count, (size_t)SERIES_LENGTH) / runs->count;
        find_homes(&pooling, &runs->items[i]);
        add_patterns(&pooling, &runs->items[i], add_entries(&pooling, &runs->items[i]));
        add_totals(&pooling, &runs->items[i]);
    }
    divide_all(&pooling);
    free(pooling.homes.items);
    interner_free(&pooling.entry_ids);
    FREE_ALL(pooling.pattern_periods.items, pooling.entry_calls.items);
    text_free(&pooling.key);
    return pool;
}

void snapshots_free(Snapshots *runs) {
    FOR_EACH (run, *runs)
        snapshot_free(run);
    free(runs->items);
}
