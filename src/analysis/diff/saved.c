#include "analysis/diff/saved.h"

#include "base/stats.h"

const char *const ENVIRONMENT_KEYS[HEADER_COUNT] = {"version", "commit", "runtime", "threads",
                                                    "isa",     "gpu",    "filter",  "mkl"};

// Keeps a time within 64 bits of nanoseconds.
static const double MOST_MS = 1e12;

static bool in_range(const json_t *value) {
    return json_is_number(value) && json_number_value(value) >= 0 &&
           json_number_value(value) <= MOST_MS;
}

// NAN when it is null or absent.
static double optional_ns(const json_t *object, const char *key) {
    const json_t *value = json_object_get(object, key);
    return in_range(value) ? json_number_value(value) * NS_PER_MS : NAN;
}

static bool read_tally(const json_t *row, const char *calls, const char *ms, Tally *tally) {
    if (!in_range(json_object_get(row, calls)) || !in_range(json_object_get(row, ms)))
        return false;
    *tally = (Tally){(uint64_t)json_number_value(json_object_get(row, calls)),
                     llround(optional_ns(row, ms))};
    return true;
}

static bool read_series(const json_t *object, Series *series) {
    const json_t *samples = json_object_get(object, "samples_ms");
    series->count = json_array_size(samples);
    bool good = json_is_array(samples) && series->count <= SERIES_LENGTH;
    for (size_t i = 0; good && i < series->count; i++) {
        good = in_range(json_array_get(samples, i));
        series->values[i] = json_number_value(json_array_get(samples, i)) * NS_PER_MS;
    }
    return good;
}

static const char *read_text(Profile *profile, const json_t *object, Slice key) {
    const char *text = json_string_value(json_object_getn(object, key.data, key.length));
    return text ? interner_printable(&profile->catalog.strings, slice_of(text)) : NULL;
}

// Returns the fields that are wrong, or NULL.
static const char *read_row(Profile *profile, const json_t *row) {
    Entry entry = {.values[KEY_POSITION] = ""};
    for (Key key = 0; key < KEY_COUNT; key++) {
        const char *value = read_text(profile, row, key_name(key));
        entry.values[key] = value ? value : "";
    }
    if (!*entry.values[KEY_KIND])
        return "\"kind\"";
    if (!read_tally(row, "calls", "ms", &entry.all))
        return "\"calls\" or \"ms\"";
    if (!read_tally(row, "steady_calls", "steady_ms", &entry.steady))
        return "\"steady_calls\" or \"steady_ms\"";
    if (!read_series(row, &entry.series))
        return "\"samples_ms\"";
    entry.op = catalog_restore(&profile->catalog,
                               (Descriptor){.kind = slice_of(entry.values[KEY_KIND]),
                                            .prop = slice_of(entry.values[KEY_PROP]),
                                            .aux = slice_of(entry.values[KEY_AUX]),
                                            .shape = slice_of(entry.values[KEY_SHAPE])},
                               entry.values[KEY_SOURCE], entry.values[KEY_CLASS]);
    profile->logged += (double)entry.all.ns;
    ARRAY_PUSH(profile->entries, entry);
    return NULL;
}

static void read_environment(Profile *profile, const json_t *environment) {
    for (HeaderField field = 0; field < HEADER_COUNT; field++)
        profile->headers[field] =
            read_text(profile, environment, slice_of(ENVIRONMENT_KEYS[field]));
    const json_t *threads = json_object_get(environment, "threads");
    if (in_range(threads))
        profile->headers[HEADER_THREADS] =
            interner_printable(&profile->catalog.strings,
                               slice_of(label_printf("%.0f", json_number_value(threads)).text));
}

bool profile_from_document(Profile *profile, const Document *document, Error *error) {
    *profile = (Profile){0};
    profile->name = interner_printable(&profile->catalog.strings, slice_of(document->name));
    if (!document_check_version(document, REPORT_FORMAT_VERSION, "saved report", error))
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
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const char *wrong = read_row(profile, json_array_get(rows, i));
        if (wrong)
            return FAIL(error, "%s: rows[%zu]: %s is missing or impossible", document->name, i,
                        wrong);
    }
    if (!read_series(steady, &profile->wall))
        return FAIL(error, "%s:%lu: \"steady\" lacks its \"samples_ms\"", document->name,
                    document_line_of(document, "steady"));
    const json_t *passes = json_object_get(steady, "passes");
    profile->passes =
        in_range(passes) && json_number_value(passes) >= 1 ? json_number_value(passes) : NAN;
    profile->steady_unlogged = optional_ns(steady, "unlogged_ms");
    profile->span = optional_ns(totals, "span_ms");
    profile->unlogged = optional_ns(totals, "unlogged_ms");
    read_environment(profile, json_object_get(document->root, "environment"));
    return true;
}
