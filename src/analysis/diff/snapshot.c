#include "analysis/diff/snapshot.h"

#include <sys/param.h>

#include "analysis/wall.h"

static void add_entry(Snapshot *snapshot, const Group *calls, const Groups *patterns,
                      const KeyList *by, Series series) {
    const Bin *bin = group_first(calls);
    bool steady = bin->part->segment.steady;
    Tally all = {calls->cost.calls, calls->cost.logged};
    Entry entry = {bin->op,
                   steady ? (int)(groups_find(patterns, bin) - patterns->items) : NO_PATTERN,
                   .all = all, .steady = steady ? all : (Tally){0}, .series = series};
    for (Key key = 0; key < KEY_COUNT; key++)
        entry.values[key] = key < OP_KEY_COUNT      ? key_text(bin, key)
                            : key_list_has(by, key) ? snapshot_keep(snapshot, key_text(bin, key))
                                                    : "";
    ARRAY_PUSH(snapshot->entries, entry);
}

// Threads share a pattern by what it contains. Where passes are unknown, all steady calls are one
// pattern.
static void add_groups(Snapshot *snapshot, const Profile *profile, const KeyList *by) {
    bool by_call = isnan(snapshot->passes);
    Key pattern_key = by_call ? KEY_STEADY : KEY_KIND_OF_PASS;
    KeyList entry_keys = {{KEY_OP, KEY_STEADY, pattern_key}, 3};
    for (size_t i = 0; i < by->count; i++) {
        if (by->keys[i] >= OP_KEY_COUNT)
            entry_keys.keys[entry_keys.count++] = by->keys[i];
    }
    AutoGroups patterns = group_by(
        profile->bins, (Filter){.scope = by_call ? SCOPE_STEADY : SCOPE_MEASURED}, BY(pattern_key));
    AutoGroups ops = group_by(profile->bins, (Filter){.slices = ONLY_CALLS}, &entry_keys);
    AUTO_FREE GroupSeries *of_patterns = alloc_zeroed(patterns.count, sizeof *of_patterns);
    AUTO_FREE Series *of_ops = alloc_zeroed(ops.count, sizeof *of_ops);
    batches_fill(profile, by_call, &patterns, of_patterns, &ops, of_ops);
    for (size_t i = 0; i < patterns.count; i++) {
        const Bin *bin = group_first(&patterns.items[i]);
        ARRAY_PUSH(snapshot->patterns,
                   (SnapshotPattern){by_call ? "" : snapshot_keep(snapshot, bin_pattern(bin)->name),
                                     by_call ? NAN : group_segments(&patterns.items[i]),
                                     bin->part->segment.steady, of_patterns[i].logged,
                                     isnan(snapshot->elapsed) ? (Series){.count = 0}
                                                              : of_patterns[i].wall});
    }
    for (size_t i = 0; i < ops.count; i++)
        add_entry(snapshot, &ops.items[i], &patterns, by, of_ops[i]);
}

static void add_samples(Snapshot *snapshot, const Profile *profile) {
    if (isnan(snapshot->passes) || !recording_has_samples(trace_recording(profile->trace)))
        return;
    const Structure *main = profile->main;
    AUTO(breakdown_free) Breakdown steady = breakdown_new(profile, (Filter){.scope = SCOPE_STEADY});
    snapshot->sampled =
        recording_has_samples(stream_recording(main->stream)) && main->phase_counts[PHASE_STEADY];
    snapshot->sample_period =
        snapshot->sampled ? (double)stream_recording(main->stream)->most_weight * SAMPLE_PERIOD_NS
                          : NAN;
    for (unsigned wall_class = 0; snapshot->sampled && wall_class < WALL_CLASS_COUNT; wall_class++)
        snapshot->by_class[wall_class] =
            steady.unlogged[wall_class] / (double)main->phase_counts[PHASE_STEADY];
}

static int by_op(const void *left, const void *right) {
    const Entry *a = left;
    const Entry *b = right;
    return a->op != b->op             ? ORDER(a->op->id, b->op->id)
           : a->pattern != b->pattern ? ORDER(a->pattern, b->pattern)
                                      : strcmp(a->values[KEY_POSITION], b->values[KEY_POSITION]);
}

Snapshot snapshot_from_profile(const Profile *profile, const KeyList *by) {
    const Trace *trace = profile->trace;
    Cost steady = bins_cost(profile->bins, (Filter){.scope = SCOPE_STEADY});
    Snapshot snapshot = {
        .name = trace->files.items[0],
        .passes = profile_steady_passes(profile),
        .logged = (double)trace_logged(trace).ns,
        .elapsed = trace_elapsed(trace),
        .unlogged = trace_unlogged(trace),
        .steady_unlogged = isnan(trace_elapsed(trace)) ? NAN : (double)steady.gap,
    };
    FOR_EACH (structure, profile->structures) {
        snapshot.unexplained += structure->patterns.count ? (double)structure->unexplained.ns : 0;
        snapshot.idle += or_zero(structure->idle);
    }
    memcpy(snapshot.headers, trace->environment.fields, sizeof snapshot.headers);
    add_groups(&snapshot, profile, by);
    add_samples(&snapshot, profile);
    ARRAY_SORT(snapshot.entries, by_op);
    return snapshot;
}

void snapshot_mix_in(const Snapshot *snapshot, int pattern, const Series *series, Series *mixed) {
    double weight =
        isnan(snapshot->passes) ? 1 : snapshot->patterns.items[pattern].passes / snapshot->passes;
    Series shorter = *mixed;
    mixed->count = MAX(mixed->count, series->count);
    for (size_t i = 0; i < mixed->count; i++)
        mixed->values[i] = shorter.values[i * shorter.count / mixed->count] +
                           weight * series->values[i * series->count / mixed->count];
}

void snapshot_free(Snapshot *snapshot) {
    FREE_ALL(snapshot->entries.items, snapshot->patterns.items);
    catalog_free(&snapshot->catalog);
    catalog_free(&snapshot->adopted);
}

void snapshot_adopt(Snapshot *snapshot, Trace *trace) {
    snapshot->name = snapshot_keep(snapshot, snapshot->name);
    snapshot->adopted = trace->catalog;
    trace->catalog = (Catalog){0};
}
