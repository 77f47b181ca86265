#include "analysis/diff/profile.h"

#include <sys/param.h>

#include "analysis/reorders.h"
#include "base/stats.h"

typedef struct {
    const Trace *trace;
    const Structure *structure;
    Profile *profile;
    uint8_t *purposes;
    Interner places;               // (op, position) pairs, as the entries
    ARRAY(const char *) positions; // by slot
    uint64_t passes_seen;
    int64_t cycle;
} Collecting;

// How many of `total` items fall in `batch` when item i goes to batch i * count / total.
static double batch_size(size_t batch, size_t count, uint64_t total) {
    uint64_t first = (batch * total + count - 1) / count;
    uint64_t end = ((batch + 1) * total + count - 1) / count;
    return (double)(end - first);
}

static void add_to_series(Series *series, uint64_t index, uint64_t total, int64_t ns) {
    series->count = (size_t)MIN(total, (uint64_t)SERIES_LENGTH);
    if (index < total)
        series->values[index * series->count / total] += (double)ns;
}

static void average_series(Series *series, uint64_t total) {
    for (size_t batch = 0; batch < series->count; batch++)
        series->values[batch] /= batch_size(batch, series->count, total);
}

static Entry new_entry(const Collecting *collecting, uint32_t op, const char *position) {
    Entry entry = {.op = trace_op(collecting->trace, op)};
    for (Key key = 0; key < KEY_COUNT; key++)
        entry.values[key] = key_value(entry.op, collecting->purposes[op], key);
    entry.values[KEY_POSITION] = position;
    return entry;
}

// A position is named by its role where it has one, since that survives added and removed ops.
static void name_positions(Collecting *collecting) {
    const Plan *plan = &collecting->structure->plan;
    Interner *strings = &collecting->profile->catalog.strings;
    collecting->positions.count = 0;
    for (size_t slot = 0; slot < plan->slot_count; slot++)
        ARRAY_PUSH(collecting->positions,
                   interner_printable(strings, slice_of("outside the layers")));
    for (size_t s = 0; s < plan->stacks.count; s++) {
        const Stack *stack = &plan->stacks.items[s];
        for (size_t i = 0; i < stack->length; i++) {
            const char *role = plan->roles[stack->first_slot + i];
            Label name = label_printf(
                "%s%s", plan->stacks.count > 1 ? label_printf("stack %zu ", s).text : "",
                role ? role : label_printf("position %zu", i).text);
            collecting->positions.items[stack->first_slot + i] =
                interner_printable(strings, slice_of(name.text));
        }
    }
}

static Entry *entry_of(Collecting *collecting, const Visit *visit) {
    Profile *profile = collecting->profile;
    if (!profile->has_positions)
        return &profile->entries.items[visit->call.op];
    const char *position =
        visit->step == NO_STEP
            ? "outside the layers"
            : collecting->positions.items[collecting->structure->plan.placements[visit->step].slot];
    uintptr_t key[] = {visit->call.op, (uintptr_t)position};
    uint32_t id = interner_add(&collecting->places, KEY_OF(key));
    if (id == profile->entries.count)
        ARRAY_PUSH(profile->entries, new_entry(collecting, visit->call.op, position));
    return &profile->entries.items[id];
}

static bool count_calls(void *context, Phase phase, const Visit *visits, size_t count) {
    for (const Visit *visit = visits; visit < visits + count; visit++) {
        Entry *entry = entry_of(context, visit);
        tally_add(&entry->all, (Tally){1, visit->call.duration});
        tally_add(&entry->steady,
                  phase == PHASE_STEADY ? (Tally){1, visit->call.duration} : (Tally){0});
    }
    return true;
}

typedef struct {
    Collecting *collecting;
    uint64_t *calls_seen;
    uint64_t all_seen;
    uint64_t all_steady;
} Batching;

static bool batch_calls(void *context, Phase phase, const Visit *visits, size_t count) {
    Batching *batching = context;
    Collecting *collecting = batching->collecting;
    Profile *profile = collecting->profile;
    if (phase != PHASE_STEADY)
        return true;
    collecting->passes_seen += visits->cycle != collecting->cycle;
    collecting->cycle = visits->cycle;
    for (const Visit *visit = visits; visit < visits + count; visit++) {
        Entry *entry = entry_of(collecting, visit);
        if (isnan(profile->passes)) {
            add_to_series(&entry->series, batching->calls_seen[entry - profile->entries.items]++,
                          entry->steady.calls, visit->call.duration);
            add_to_series(&profile->wall, batching->all_seen++, batching->all_steady,
                          visit->advance);
        } else {
            add_to_series(&entry->series, collecting->passes_seen - 1, (uint64_t)profile->passes,
                          visit->call.duration);
            add_to_series(&profile->wall, collecting->passes_seen - 1, (uint64_t)profile->passes,
                          visit->advance);
        }
    }
    return true;
}

static void walk_streams(const Workload *workload, Collecting *collecting, PhasedVisitor *visitor,
                         void *context) {
    for (size_t i = 0; i < workload->structures.count; i++) {
        collecting->structure = &workload->structures.items[i];
        collecting->cycle = NO_CYCLE;
        name_positions(collecting);
        workload_walk(workload, collecting->structure, visitor, context);
    }
}

Profile profile_from_workload(const Workload *workload, const Usage *usage, bool by_position) {
    const Trace *trace = workload->trace;
    Profile profile = {
        .name = trace->files.items[0],
        .passes = workload_steady_passes(workload),
        .logged = (double)trace_logged(trace).ns,
        .span = trace_span(trace),
        .unlogged = trace_unlogged(trace),
        .steady_unlogged = isnan(trace_span(trace)) ? NAN : (double)usage->steady_gaps,
        .has_positions = by_position,
    };
    for (HeaderField field = 0; field < HEADER_COUNT; field++)
        profile.headers[field] = trace->environment.fields[field];
    Collecting collecting = {
        .trace = trace, .profile = &profile, .purposes = reorders_classify(trace)};
    for (uint32_t id = 0; !by_position && id < trace_op_count(trace); id++) {
        Entry entry = new_entry(&collecting, id, "");
        entry.all = trace_op_logged(trace, id);
        entry.steady = (Tally){usage->ops[id].steady.count, usage->ops[id].steady.total};
        ARRAY_PUSH(profile.entries, entry);
    }
    if (by_position)
        walk_streams(workload, &collecting, count_calls, &collecting);
    Batching batching = {&collecting, alloc_zeroed(profile.entries.count, sizeof(uint64_t)), 0,
                         usage->steady.calls};
    walk_streams(workload, &collecting, batch_calls, &batching);

    for (size_t i = 0; i < profile.entries.count; i++) {
        Entry *entry = &profile.entries.items[i];
        average_series(&entry->series,
                       isnan(profile.passes) ? entry->steady.calls : (uint64_t)profile.passes);
    }
    if (isnan(profile.span))
        profile.wall.count = 0;
    else
        average_series(&profile.wall,
                       isnan(profile.passes) ? usage->steady.calls : (uint64_t)profile.passes);
    free(batching.calls_seen);
    free(collecting.purposes);
    free(collecting.positions.items);
    interner_free(&collecting.places);
    return profile;
}

void profile_free(Profile *profile) {
    free(profile->entries.items);
    catalog_free(&profile->catalog);
}
