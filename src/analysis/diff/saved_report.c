#include "analysis/diff/saved_report.h"

#include <sys/param.h>

// Keeps a time within 64 bits of nanoseconds.
static const double MOST_MS = 1e12;

// NAN unless it is a number in range.
static double number_of(const json_t *value) {
    double number = json_is_number(value) ? json_number_value(value) : NAN;
    return number >= 0 && number <= MOST_MS ? number : NAN;
}

// NAN when it is null or absent.
static double optional_ns(const json_t *object, const char *key) {
    return number_of(json_object_get(object, key)) * NS_PER_MS;
}

static bool read_tally(const json_t *row, const char *calls, const char *ms, Tally *tally) {
    double count = number_of(json_object_get(row, calls));
    double ns = optional_ns(row, ms);
    *tally = (Tally){(uint64_t)or_zero(count), llround(or_zero(ns))};
    return !isnan(count) && !isnan(ns);
}

static bool read_series(const json_t *object, const char *key, Series *series) {
    const json_t *samples = json_object_get(object, key);
    series->count = json_array_size(samples);
    bool good = json_is_array(samples) && series->count <= SERIES_LENGTH;
    for (size_t i = 0; good && i < series->count; i++) {
        series->values[i] = number_of(json_array_get(samples, i)) * NS_PER_MS;
        good = !isnan(series->values[i]);
    }
    return good;
}

static const char *read_text(Snapshot *snapshot, const json_t *object, Slice key) {
    const char *text =
        json_string_value(json_object_get(object, FORMATTED("%.*s", SLICE_ARGS(key))));
    return text ? snapshot_keep(snapshot, text) : NULL;
}

// Moves the steady calls that `part` describes from the op's entry to one of their own.
static const char *read_steady_part(Snapshot *snapshot, Entry *rest, const json_t *part) {
    const json_t *pattern = json_object_get(part, "pattern");
    Entry entry = *rest;
    if (pattern && !(number_of(pattern) < (double)snapshot->patterns.count))
        return "\"pattern\"";
    entry.pattern = (int)json_number_value(pattern);
    if (!read_tally(part, "steady_calls", "steady_ms", &entry.steady) ||
        entry.steady.calls > rest->all.calls)
        return "\"steady_calls\" or \"steady_ms\"";
    if (!read_series(part, "samples_ms", &entry.series))
        return "\"samples_ms\"";
    entry.all = entry.steady.calls == rest->all.calls ? rest->all : entry.steady;
    rest->all = (Tally){rest->all.calls - entry.all.calls, MAX(0, rest->all.ns - entry.all.ns)};
    if (entry.steady.calls)
        ARRAY_PUSH(snapshot->entries, entry);
    return NULL;
}

// Returns the fields that are wrong, or NULL.
static const char *read_row(Snapshot *snapshot, const json_t *row) {
    Entry entry = {.pattern = NO_PATTERN};
    for (Key key = 0; key < KEY_COUNT; key++) {
        const char *value = key < OP_KEY_COUNT ? read_text(snapshot, row, key_name(key)) : NULL;
        entry.values[key] = value ? value : "";
    }
    if (!*entry.values[KEY_KIND])
        return "\"kind\"";
    if (!read_tally(row, "calls", "ms", &entry.all))
        return "\"calls\" or \"ms\"";
    entry.op = catalog_restore(&snapshot->catalog,
                               (Descriptor){.kind = slice_of(entry.values[KEY_KIND]),
                                            .prop = slice_of(entry.values[KEY_PROP]),
                                            .aux = slice_of(entry.values[KEY_AUX]),
                                            .shape = slice_of(entry.values[KEY_SHAPE])},
                               entry.values[KEY_SOURCE], entry.values[KEY_CLASS]);
    snapshot->logged += (double)entry.all.ns;
    const json_t *parts = json_object_get(row, "patterns");
    const char *wrong = parts ? NULL : read_steady_part(snapshot, &entry, row);
    for (size_t i = 0; !wrong && i < json_array_size(parts); i++)
        wrong = read_steady_part(snapshot, &entry, json_array_get(parts, i));
    if (entry.all.calls)
        ARRAY_PUSH(snapshot->entries, entry);
    return wrong;
}

static double read_passes(const json_t *object) {
    double passes = number_of(json_object_get(object, "passes"));
    return passes >= 1 ? passes : NAN;
}

// A report that lists no patterns has one, which "steady" itself describes.
static bool read_patterns(Snapshot *snapshot, const json_t *steady) {
    const json_t *listed = json_object_get(steady, "patterns");
    size_t count = json_array_size(listed);
    bool good = count <= MOST_PATTERNS;
    snapshot->passes = read_passes(steady);
    for (size_t i = 0; good && i < MAX(count, 1); i++) {
        const json_t *object = count ? json_array_get(listed, i) : steady;
        const char *name = read_text(snapshot, object, slice_of("name"));
        SnapshotPattern pattern = {name ? name : "model", read_passes(object),
                                   !json_is_false(json_object_get(object, "steady")),
                                   .logged.count = 0};
        good = read_series(object, "samples_ms", &pattern.wall) &&
               isnan(pattern.passes) == isnan(snapshot->passes) &&
               (pattern.steady || !isnan(pattern.passes)) &&
               (!count || read_series(object, "logged_samples_ms", &pattern.logged));
        ARRAY_PUSH(snapshot->patterns, pattern);
    }
    return good;
}

static void set_means(Snapshot *snapshot) {
    double calls = 0;
    FOR_EACH (entry, snapshot->entries)
        calls += (double)entry->steady.calls;
    FOR_EACH (pattern, snapshot->patterns) {
        series_set_mean(&pattern->logged, isnan(pattern->passes) ? calls : pattern->passes);
        series_set_mean(&pattern->wall, isnan(pattern->passes) ? calls : pattern->passes);
    }
}

static void read_environment(Snapshot *snapshot, const json_t *environment) {
    for (HeaderField field = 0; field < HEADER_COUNT; field++)
        snapshot->headers[field] =
            read_text(snapshot, environment, slice_of(ENVIRONMENT_KEYS[field]));
    double threads = number_of(json_object_get(environment, "threads"));
    if (!isnan(threads))
        snapshot->headers[HEADER_THREADS] = snapshot_keep(snapshot, FORMATTED("%.0f", threads));
}

bool snapshot_from_document(Snapshot *snapshot, const Document *document, Error *error) {
    *snapshot = (Snapshot){0};
    snapshot->name = snapshot_keep(snapshot, document->name);
    if (!document_check_version(document, SAVED_REPORT_VERSION, "saved report", error))
        return false;
    const json_t *rows = json_object_get(document->root, "rows");
    const json_t *totals = json_object_get(document->root, "totals");
    const json_t *steady = json_object_get(document->root, "steady");
    if (!json_is_true(json_object_get(document->root, "baseline")) || !json_is_array(rows)) {
        return FAIL(error,
                    "%s is not a whole per-op report. Save one with `dnnlens ops --format json`, "
                    "without --by, --top, --match, --columns or --steady",
                    document->name);
    }
    if (!read_patterns(snapshot, steady))
        return FAIL(error,
                    "%s:%lu: \"steady\" lacks its \"samples_ms\", or its patterns are impossible",
                    document->name, document_line_of(document, "steady"));
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const char *wrong = read_row(snapshot, json_array_get(rows, i));
        if (wrong)
            return FAIL(error, "%s: rows[%zu]: %s is missing or impossible", document->name, i,
                        wrong);
    }
    set_means(snapshot);
    const json_t *sampled = json_object_get(steady, "sampled_ms");
    snapshot->sampled = sampled && !isnan(snapshot->passes);
    snapshot->sample_period = fmax(optional_ns(steady, "sample_period_ms"), SAMPLE_PERIOD_NS);
    for (unsigned wall_class = 0; wall_class < WALL_CLASS_COUNT; wall_class++)
        snapshot->by_class[wall_class] = or_zero(optional_ns(sampled, wall_class_name(wall_class)));
    snapshot->unexplained = or_zero(optional_ns(steady, "unexplained_ms"));
    snapshot->idle = or_zero(optional_ns(steady, "idle_ms"));
    snapshot->steady_unlogged = optional_ns(steady, "unlogged_ms");
    snapshot->elapsed = optional_ns(totals, "span_ms");
    snapshot->unlogged = optional_ns(totals, "unlogged_ms");
    read_environment(snapshot, json_object_get(document->root, "environment"));
    return true;
}
