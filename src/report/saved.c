#include "report/ops.h"

static void add_series(cJSON *object, const char *key, const Series *series) {
    cJSON *samples = json_add_array(object, key);
    for (size_t i = 0; i < series->count; i++)
        json_append_ms(samples, series->values[i]);
}

void saved_add_steady(cJSON *steady, const Snapshot *snapshot) {
    Series wall = {0};
    json_add_ms(steady, "unlogged_ms", snapshot->steady_unlogged);
    json_add_ms(steady, "unexplained_ms", snapshot->unexplained);
    json_add_ms(steady, "idle_ms", snapshot->idle);
    if (snapshot->sampled)
        json_add_ms(steady, "sample_period_ms", snapshot->sample_period);
    cJSON *sampled = snapshot->sampled ? json_add_object(steady, "sampled_ms") : NULL;
    for (unsigned wall_class = 0; sampled && wall_class < WALL_CLASS_COUNT; wall_class++)
        json_add_ms(sampled, wall_class_name(wall_class), snapshot->by_class[wall_class]);
    cJSON *patterns = json_add_array(steady, "patterns");
    for (int index = 0; index < (int)snapshot->patterns.count; index++) {
        const SnapshotPattern *pattern = &snapshot->patterns.items[index];
        cJSON *object = json_append_object(patterns);
        json_add_text(object, "name", pattern->name);
        json_add_number(object, "passes", pattern->passes);
        json_add_flag(object, "steady", pattern->steady);
        add_series(object, "samples_ms", &pattern->wall);
        add_series(object, "logged_samples_ms", &pattern->logged);
        if (pattern->steady)
            snapshot_mix_in(snapshot, index, &pattern->wall, &wall);
    }
    add_series(steady, "samples_ms", &wall);
}

static const Entry *first_entry(const Snapshot *snapshot, const Op *op) {
    size_t low = 0;
    for (size_t high = snapshot->entries.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (snapshot->entries.items[middle].op->id < op->id)
            low = middle + 1;
        else
            high = middle;
    }
    return ARRAY_FROM(snapshot->entries, low);
}

void saved_add_row(cJSON *row, const Snapshot *snapshot, const Op *op) {
    Series mixed = {0};
    cJSON *patterns = snapshot->patterns.count > 1 ? json_add_array(row, "patterns") : NULL;
    const Entry *end = ARRAY_END(snapshot->entries);
    for (const Entry *entry = first_entry(snapshot, op); entry != end && entry->op == op; entry++) {
        if (entry->pattern == NO_PATTERN)
            continue;
        snapshot_mix_in(snapshot, entry->pattern, &entry->series, &mixed);
        if (!patterns)
            continue;
        cJSON *object = json_append_object(patterns);
        json_add_number(object, "pattern", entry->pattern);
        json_add_number(object, "steady_calls", (double)entry->steady.calls);
        json_add_ms(object, "steady_ms", (double)entry->steady.ns);
        add_series(object, "samples_ms", &entry->series);
    }
    add_series(row, "samples_ms", &mixed);
}
