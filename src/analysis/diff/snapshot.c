#include "analysis/diff/snapshot.h"

#include <sys/param.h>

#include "analysis/wall.h"
#include "base/stats.h"
#include "infer/roles.h"
#include "profile/reorders.h"
#include "profile/visits.h"

// How far the series of an entry or of a pattern have been filled.
typedef struct {
    uint64_t seen;
    uint64_t total;
} Progress;

typedef struct {
    const Trace *trace;
    const Structure *structure;
    Snapshot *snapshot;
    uint8_t *purposes;
    Interner names;  // as the profile's patterns
    Interner places; // (op, pattern, position, module), as the entries
    ARRAY(Progress) entries;
    ARRAY(Progress) patterns;
    bool counting; // the first of two walks

    uint64_t segment;
    int pattern;
    bool by_call;
} Collecting;

// How many of `total` items fall in `batch` when item i goes to batch i * count / total.
static double batch_size(size_t batch, size_t count, uint64_t total) {
    uint64_t first = (batch * total + count - 1) / count;
    uint64_t end = ((batch + 1) * total + count - 1) / count;
    return (double)(end - first);
}

static void add_to_series(Series *series, Progress progress, int64_t ns) {
    series->count = (size_t)MIN(progress.total, (uint64_t)SERIES_LENGTH);
    size_t batch = (size_t)((progress.seen - 1) * series->count / progress.total);
    series->values[batch] += (double)ns / batch_size(batch, series->count, progress.total);
}

// A position is named by its role where it has one, since that survives added and removed ops.
static const char *position_of(const Collecting *collecting, const Segment *segment,
                               const Visit *visit) {
    const Outline *outline = visit->slot == NO_SLOT
                                 ? NULL
                                 : collecting->structure->patterns.items[segment->pattern].outline;
    const Slot *slot = outline ? &outline->slots.items[visit->slot] : NULL;
    Label name = {"outside the layers"};
    if (slot && slot->stack != NO_STACK)
        name = label_printf(
            "%s%s", outline->stacks.count > 1 ? label_printf("stack %d ", slot->stack).text : "",
            slot->role
                ? role_label(slot).text
                : label_printf("position %zu",
                               (size_t)visit->slot - outline->stacks.items[slot->stack].first_slot)
                      .text);
    return interner_printable(&collecting->snapshot->catalog.strings, slice_of(name.text));
}

static size_t entry_of(Collecting *collecting, uint32_t op, int pattern, const char *position,
                       const char *module) {
    uintptr_t key[] = {op, (uintptr_t)pattern, (uintptr_t)position, (uintptr_t)module};
    uint32_t id = interner_add(&collecting->places, KEY_OF(key));
    if (id == collecting->snapshot->entries.count) {
        Entry entry = {.op = trace_op(collecting->trace, op), .pattern = pattern};
        for (Key column = 0; column < OP_KEY_COUNT; column++)
            entry.values[column] = op_key_value(entry.op, collecting->purposes[op], column);
        entry.values[KEY_POSITION] = position;
        entry.values[KEY_MODULE] =
            interner_printable(&collecting->snapshot->catalog.strings, slice_of(module));
        ARRAY_PUSH(collecting->snapshot->entries, entry);
        ARRAY_PUSH(collecting->entries, (Progress){0});
    }
    return id;
}

// Streams share a pattern by its name. Where passes are unknown, all steady calls are one pattern.
static int pattern_of(Collecting *collecting, const Segment *segment) {
    Snapshot *snapshot = collecting->snapshot;
    if (!segment->steady && (collecting->by_call || !segment->measured))
        return NO_PATTERN;
    const char *name =
        collecting->by_call ? "" : collecting->structure->patterns.items[segment->pattern].name;
    uint32_t id = interner_add(&collecting->names, slice_of(name));
    if (id == snapshot->patterns.count) {
        ARRAY_PUSH(snapshot->patterns,
                   (SnapshotPattern){interner_printable(&snapshot->catalog.strings, slice_of(name)),
                                     NAN, segment->steady, .logged.count = 0});
        ARRAY_PUSH(collecting->patterns, (Progress){0});
    }
    return (int)id;
}

static void tick(const Collecting *collecting, Progress *progress) {
    ++*(collecting->counting ? &progress->total : &progress->seen);
}

static void add_call(Collecting *collecting, const Segment *segment, const Visit *visit) {
    Snapshot *snapshot = collecting->snapshot;
    size_t id = entry_of(
        collecting, visit->call.op, segment->steady ? collecting->pattern : NO_PATTERN,
        snapshot->has_positions ? position_of(collecting, segment, visit) : "",
        snapshot->has_modules
            ? (visit->span ? spans_module_of(&collecting->trace->spans, visit->span)->label : "")
            : "");
    Entry *entry = &snapshot->entries.items[id];
    Tally call = {1, visit->call.duration};
    if (collecting->counting) {
        tally_add(&entry->all, call);
        tally_add(&entry->steady, segment->steady ? call : (Tally){0});
    }
    if (collecting->pattern == NO_PATTERN)
        return;
    Progress *progress = &collecting->patterns.items[collecting->pattern];
    if (collecting->by_call) {
        tick(collecting, progress);
        tick(collecting, &collecting->entries.items[id]);
    }
    if (collecting->counting)
        return;
    SnapshotPattern *pattern = &snapshot->patterns.items[collecting->pattern];
    add_to_series(&pattern->logged, *progress, call.ns);
    if (!isnan(snapshot->span))
        add_to_series(&pattern->wall, *progress, visit->advance);
    if (segment->steady)
        add_to_series(&entry->series,
                      collecting->by_call ? collecting->entries.items[id] : *progress, call.ns);
}

static void add_edge(Collecting *collecting, const Visit *visit) {
    int index = collecting->pattern;
    if (index != NO_PATTERN && !collecting->counting && collecting->patterns.items[index].seen &&
        !isnan(collecting->snapshot->span))
        add_to_series(&collecting->snapshot->patterns.items[index].wall,
                      collecting->patterns.items[index], visit->advance);
}

static bool add_calls(void *context, const Segment *segment, const Visit *visits, size_t count) {
    Collecting *collecting = context;
    if (segment->index != collecting->segment) {
        collecting->segment = segment->index;
        collecting->pattern = pattern_of(collecting, segment);
        if (collecting->pattern != NO_PATTERN && !collecting->by_call)
            tick(collecting, &collecting->patterns.items[collecting->pattern]);
    }
    for (const Visit *visit = visits; visit < visits + count; visit++) {
        if (visit_is_edge(visit))
            add_edge(collecting, visit);
        else
            add_call(collecting, segment, visit);
    }
    return true;
}

static void collect(Snapshot *snapshot, const Profile *profile) {
    Collecting collecting = {.trace = profile->trace,
                             .snapshot = snapshot,
                             .purposes = reorders_classify(profile->trace),
                             .by_call = isnan(snapshot->passes)};
    for (int walk = 0; walk < 2; walk++) {
        collecting.counting = walk == 0;
        for (size_t i = 0; i < profile->structures.count; i++) {
            collecting.structure = &profile->structures.items[i];
            collecting.segment = 0;
            walk_route(&collecting.structure->route, add_calls, &collecting);
        }
    }
    for (size_t i = 0; i < collecting.patterns.count && !collecting.by_call; i++)
        snapshot->patterns.items[i].passes = (double)collecting.patterns.items[i].total;
    free(collecting.purposes);
    free(collecting.entries.items);
    free(collecting.patterns.items);
    interner_free(&collecting.names);
    interner_free(&collecting.places);
}

static void add_samples(Snapshot *snapshot, const Profile *profile) {
    if (isnan(snapshot->passes) || !recording_has_samples(trace_recording(profile->trace)))
        return;
    const Structure *main = profile->main;
    Breakdown steady = breakdown_new(profile, (Filter){.scope = SCOPE_STEADY});
    snapshot->sampled =
        recording_has_samples(thread_recording(main->thread)) && main->phase_counts[PHASE_STEADY];
    for (unsigned wall_class = 0; snapshot->sampled && wall_class < WALL_CLASS_COUNT; wall_class++)
        snapshot->by_class[wall_class] =
            steady.unlogged[wall_class] / (double)main->phase_counts[PHASE_STEADY];
    breakdown_free(&steady);
}

static int by_op(const void *left, const void *right) {
    const Entry *a = left;
    const Entry *b = right;
    return a->op != b->op             ? ORDER(a->op->id, b->op->id)
           : a->pattern != b->pattern ? ORDER(a->pattern, b->pattern)
                                      : strcmp(a->values[KEY_POSITION], b->values[KEY_POSITION]);
}

Snapshot snapshot_from_profile(const Profile *profile, const Usage *usage, const KeyList *by) {
    const Trace *trace = profile->trace;
    Snapshot snapshot = {
        .name = trace->files.items[0],
        .passes = profile_steady_passes(profile),
        .logged = (double)trace_logged(trace).ns,
        .span = trace_elapsed(trace),
        .unlogged = trace_unlogged(trace),
        .steady_unlogged = isnan(trace_elapsed(trace)) ? NAN : (double)usage->steady_gaps,
        .has_positions = key_list_has(by, KEY_POSITION),
        .has_modules = key_list_has(by, KEY_MODULE),
    };
    for (size_t i = 0; i < profile->structures.count; i++) {
        const Structure *structure = &profile->structures.items[i];
        snapshot.unexplained += structure->patterns.count ? (double)structure->unexplained.ns : 0;
        snapshot.idle += or_zero(structure->idle);
    }
    for (HeaderField field = 0; field < HEADER_COUNT; field++)
        snapshot.headers[field] = trace->environment.fields[field];
    collect(&snapshot, profile);
    add_samples(&snapshot, profile);
    ARRAY_SORT(snapshot.entries, by_op);
    return snapshot;
}

double series_mean(const Series *series) {
    double sum = 0;
    for (size_t i = 0; i < series->count; i++)
        sum += series->values[i];
    return or_zero(ratio(sum, (double)series->count));
}

void snapshot_free(Snapshot *snapshot) {
    free(snapshot->entries.items);
    free(snapshot->patterns.items);
    catalog_free(&snapshot->catalog);
    catalog_free(&snapshot->adopted);
}

void snapshot_adopt(Snapshot *snapshot, Trace *trace) {
    snapshot->name = interner_printable(&snapshot->catalog.strings, slice_of(snapshot->name));
    snapshot->adopted = trace->catalog;
    trace->catalog = (Catalog){0};
}
