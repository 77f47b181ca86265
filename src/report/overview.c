#include "report/overview.h"

#include "base/stats.h"

static void add_header(Text *text, const Trace *trace, HeaderField field, const char *before,
                       const char *after) {
    const char *value = trace->environment.fields[field];
    if (value)
        text_join(text, ", ", "%s%s%s%s", before, value, after,
                  trace->environment.mixed[field] && field != HEADER_GPU ? " (and others)" : "");
}

void describe_environment(const Trace *trace, Text *text) {
    const char *version = trace->environment.fields[HEADER_VERSION];
    add_header(text, trace, HEADER_VERSION, version && is_digit(*version) ? "oneDNN " : "", "");
    add_header(text, trace, HEADER_ISA, "", "");
    add_header(text, trace, HEADER_RUNTIME, "", "");
    add_header(text, trace, HEADER_THREADS, "",
               trace_team_size(trace) == 1 ? " thread" : " threads");
    add_header(text, trace, HEADER_GPU, "", "");
    add_header(text, trace, HEADER_MKL, "", "");
    for (Source source = 0; source < SOURCE_COUNT; source++) {
        if (source_is_blas(source) && !source_has_log(source) &&
            trace_logged_by(trace, source).calls)
            text_join(text, ", ", "%s", source_title(source));
    }
    add_header(text, trace, HEADER_FILTER, "filtered to ", "");
    if (!text->length)
        text_add(text, "The log has no header, so the version, ISA and thread count are unknown.");
}

static void describe_sources(const Trace *trace, Tally logged, Text *text) {
    AutoText parts = {0};
    for (Source source = 0; source < SOURCE_COUNT; source++) {
        Tally own = source_is_blas(source) || source == SOURCE_MODULE
                        ? trace_logged_by(trace, source)
                        : (Tally){0};
        if (own.calls)
            text_join(&parts, ", ", "%s%s in %s",
                      own.calls == logged.calls ? "all" : DURATION(own.ns),
                      parts.length ? "" : " of it",
                      source == SOURCE_MODULE ? "modules that log nothing" : source_title(source));
    }
    if (parts.length)
        text_printf(text, " (%s)", parts.data);
}

void describe_coverage(const Trace *trace, Text *text) {
    Tally logged = trace_logged(trace);
    size_t streams = 0;
    size_t workers = 0;
    bool crowded = false;
    FOR_EACH_POINTER (stream, trace->streams) {
        streams += stream->logged.calls || stream->span_events;
        workers += stream->logged.calls || stream->span_events ? stream_worker_count(stream) : 0;
        for (size_t i = 0; i < stream->first_worker; i++)
            workers += stream->threads.items[i]->kind_count > 0;
        crowded |= stream->is_crowded;
    }
    const char *unit = workers > streams ? "threads" : "streams";
    double busy = trace_busy(trace);
    double span = trace_elapsed(trace);
    text_printf(text, "The log has %s%s, which took %s", COUNTED(logged.calls, "call"),
                workers > 1 ? FORMATTED(" in %zu %s", workers, unit) : "", DURATION(logged.ns));
    describe_sources(trace, logged, text);
    if (trace_concurrency(trace) > 1.005)
        text_printf(text, "; %s of the %s ran at once on average, so that comes to %s",
                    NUMBER(trace_concurrency(trace)), unit, DURATION(busy));
    else if (busy < 0.995 * (double)logged.ns)
        text_printf(text, "; they overlap, and cover %s", DURATION(busy));
    if (isnan(span))
        text_add(
            text,
            ". Without timestamps, this log cannot tell how much time lies between the calls.");
    else
        text_printf(text, ". That is %s of the %s %s, so %s is unlogged.",
                    PERCENT(ratio(busy, span)), DURATION(span),
                    workers > streams ? "between the threads' first calls and their last"
                                      : "that elapsed",
                    DURATION(span - busy));
    if (crowded)
        text_add(text, " Calls without timestamps ran on several threads at once, so the busy time "
                       "is only the most that they could cover.");
    if (trace->created.calls)
        text_printf(text, " Apart from the calls, %s took %s.",
                    COUNTED(trace->created.calls, "creation"), DURATION(trace->created.ns));
    if (trace->compiled.calls)
        text_printf(text, " Compiling %s took %s, creations included.",
                    COUNTED(trace->compiled.calls, "partition"), DURATION(trace->compiled.ns));
}

static void add_tally(cJSON *totals, const char *key, Tally tally) {
    cJSON *object = json_add_object(totals, key);
    json_add_number(object, "calls", (double)tally.calls);
    json_add_ms(object, "ms", (double)tally.ns);
}

static void add_input(cJSON *input, const Trace *trace) {
    cJSON_AddItemToObject(input, "files",
                          cJSON_CreateStringArray(trace->files.items, (int)trace->files.count));
    json_add_number(input, "lines", (double)trace->lines);
    json_add_number(input, "damaged", (double)trace->damaged);
    json_add_number(input, "untimed_calls", (double)trace->untimed_calls);
}

cJSON *overview_json(const Trace *trace) {
    cJSON *document = json_document_new();
    add_input(json_add_object(document, "input"), trace);
    cJSON *environment = json_add_object(document, "environment");
    for (HeaderField field = 0; field < HEADER_COUNT; field++) {
        if (field == HEADER_THREADS)
            json_add_number(environment, ENVIRONMENT_KEYS[field], trace_team_size(trace));
        else
            json_add_text(environment, ENVIRONMENT_KEYS[field], trace->environment.fields[field]);
    }
    cJSON *totals = json_add_object(document, "totals");
    for (Source source = 0; source < SOURCE_COUNT; source++)
        add_tally(totals, source_name(source), trace_logged_by(trace, source));
    add_tally(totals, "create", trace->created);
    add_tally(totals, "compile", trace->compiled);
    json_add_ms(totals, "busy_ms", trace_busy(trace));
    json_add_ms(totals, "span_ms", trace_elapsed(trace));
    json_add_ms(totals, "unlogged_ms", trace_unlogged(trace));
    const Recording *recording = trace_recording(trace);
    json_add_ms(totals, "run_ms", recording ? (double)(recording->end - recording->start) : NAN);
    json_add_ms(totals, "cpu_ms",
                recording && recording->has_exit
                    ? recording->exit.user_ns + recording->exit.system_ns
                    : NAN);
    return document;
}
