#include "trace/builder.h"

#include "trace/intake.h"
#include "trace/line_tags.h"
#include "trace/remarks.h"
#include "trace/roster.h"
#include "trace/span_times.h"

enum { MAX_WAITING_CHILDREN = WINDOW_SIZE, BANNER_LINES = 200, MAX_RECORDINGS = 1024 };

struct Builder {
    Trace *trace;
    BuildOptions options;
    Parser *parser;
    Interner stream_names; // of this file
    ARRAY(Roster) rosters; // by id in stream_names
    ThreadId writer;       // of the line being read, where the log says so
    Thread *thread;        // of that line; NULL until the writer's is needed
    uint64_t thread_line;  // the line whose text chose it
    uint8_t loose_markers; // for the next call of a thread that prints none itself
    LineTags line_tags;
    Recording *recording; // of this file, or NULL
    int64_t total_ns;
    bool skipping; // outside --from and --until
};

// Stream 0 of a file has no name of its own, and takes the lines that --split does not match.
static void select_stream(Builder *builder, Slice name) {
    Trace *trace = builder->trace;
    uint32_t id = interner_add(&builder->stream_names, name);
    if (id > MAX_SPLIT_STREAMS) {
        error_format(trace->failure,
                     "--split finds more than %d streams. Its group should capture only the "
                     "process's name or rank",
                     MAX_SPLIT_STREAMS);
        return;
    }
    if (id == builder->rosters.count)
        ARRAY_PUSH(builder->rosters, roster_begin(trace,
                                                  id ? trace_keep_text(trace, name)
                                                     : trace->files.items[trace_last_file(trace)],
                                                  builder->recording));
    builder->thread = builder->rosters.items[id].unnamed;
}

static Thread *thread_of_line(Builder *builder, uint64_t line) {
    if (!builder->thread)
        builder->thread = roster_thread(builder->rosters.items, builder->writer, line);
    if (builder->options.split && line != builder->thread_line && !builder->writer.tid)
        builder->thread = builder->rosters.items->unnamed;
    return builder->thread;
}

static void add_creation(Builder *builder, const Thread *thread, const TimedRecord *record) {
    Trace *trace = builder->trace;
    Tally *total = record->type == TIMED_COMPILE ? &trace->compiled : &trace->created;
    tally_add(total, (Tally){1, record->duration});
    ARRAY_EXTEND(trace->creations, record->op->id + 1);
    OpCreations *creations = &trace->creations.items[record->op->id];
    Spot spot = {thread->stream->file, record->line};
    if (!creations->all.calls++)
        creations->first_seen = spot;
    creations->all.ns += record->duration;
    if (record->type != TIMED_CACHE_MISS)
        return;
    if (!creations->misses.calls++) {
        creations->first_miss_ns = record->duration;
        creations->first_miss = spot;
    }
    creations->misses.ns += record->duration;
    creations->last_miss = spot;
}

__attribute__((noinline)) static void take_timed(Builder *builder, const TimedRecord *record) {
    Trace *trace = builder->trace;
    Thread *thread = thread_of_line(builder, record->line);
    if (record->op->id >= trace->totals.count)
        ARRAY_EXTEND(trace->totals, record->op->id + 1);
    if (builder->skipping)
        return;
    if (builder->total_ns > MAX_TOTAL_NS) {
        error_format(trace->failure, "%s:%llu: the times are impossible: they add up to decades",
                     trace->files.items[thread->stream->file], (unsigned long long)record->line);
        return;
    }
    builder->total_ns += record->duration;
    if (record->type == TIMED_CALL || record->type == TIMED_UNTIMED_CALL) {
        trace->untimed_calls += record->type == TIMED_UNTIMED_CALL;
        if (record->line == builder->line_tags.line && !thread->stream->split_suggestion)
            thread->stream->split_suggestion = line_tags_see_call(&builder->line_tags);
        thread->markers |= thread->prints_markers ? 0 : builder->loose_markers;
        builder->loose_markers = 0;
        intake_call(trace, thread, record);
    } else if (record->type == TIMED_SIGHTING) {
        if (trace->untimed_ops.count < MAX_MESSAGES)
            ARRAY_PUSH(trace->untimed_ops,
                       (Sighting){record->op->id, {trace_last_file(trace), record->line}});
    } else if (record->type == TIMED_INNER_CALL && thread->inner.count < MAX_WAITING_CHILDREN) {
        ARRAY_PUSH(
            thread->inner,
            (Event){.duration = record->duration, .line = record->line, .op = record->op->id});
    } else if (record->type != TIMED_INNER_CALL && record->type != TIMED_NESTED_CREATE) {
        add_creation(builder, thread, record);
    }
}

// Nearly every record is a plain call of an op that is known.
static void on_timed(void *context, const TimedRecord *record) {
    Builder *builder = context;
    if (record->type != TIMED_CALL || record->op->id >= builder->trace->totals.count ||
        builder->skipping || builder->options.split || builder->total_ns > MAX_TOTAL_NS ||
        record->line == builder->line_tags.line || !builder->thread || builder->loose_markers) {
        take_timed(builder, record);
        return;
    }
    builder->total_ns += record->duration;
    intake_call(builder->trace, builder->thread, record);
}

static void note_header(Environment *environment, HeaderField field, const char *value) {
    if (!environment->fields[field])
        environment->fields[field] = value;
    environment->mixed[field] |= environment->fields[field] != value;
    if (field == HEADER_VERSION)
        environment->waits_for_gpu = strverscmp(value, "3.13") < 0;
    if (field == HEADER_RUNTIME)
        environment->one_caller_at_a_time = !string_is(value, "threadpool");
}

static void on_header(void *context, uint64_t line, HeaderField field, Slice text) {
    Builder *builder = context;
    Thread *thread = thread_of_line(builder, line);
    // MKL's banner and oneDNN's come at their first use, which can be after the other's calls.
    bool is_banner = field == HEADER_VERSION || field == HEADER_MKL;
    bool after_onednn =
        field == HEADER_VERSION && window_count(&thread->window) &&
        !thread->process->banners_in_run &&
        window_from_end(&thread->window, 0)->type == EVENT_CALL &&
        trace_op(builder->trace, window_from_end(&thread->window, 0)->op)->source == SOURCE_ONEDNN;
    if (is_banner && thread->window.end == thread->span_events && !builder->skipping &&
        !builder->writer.tid)
        thread->starts_whole = true;
    if (is_banner && thread->window.end &&
        (thread->process->banners_in_run >> field & 1 || after_onednn)) {
        thread->restarted = true;
        thread->process->banners_in_run = 0;
    }
    thread->process->banners_in_run |= (unsigned)is_banner << field;
    builder->trace->banners += field == HEADER_VERSION;
    const char *value = trace_keep_text(builder->trace, text);
    note_header(&thread->stream->environment, field, value);
    note_header(&builder->trace->environment, field, value);
    thread->process->shares_passes |= field == HEADER_RUNTIME && string_is(value, "threadpool");
    if (builder->writer.tid)
        builder->thread = NULL;
}

static void on_message(void *context, const MessageRecord *record) {
    remarks_add_message(((Builder *)context)->trace, record);
}

static void on_damage(void *context, uint64_t line, const char *reason) {
    remarks_add_damage(((Builder *)context)->trace, line, reason);
}

// What is left out between two parts is a pause, as between two runs.
static void follow_excerpt(Builder *builder, uint64_t line, Slice text) {
    const BuildOptions *options = &builder->options;
    Error *failure = builder->trace->failure;
    bool ends =
        !builder->skipping && options->until && regex_search(options->until, text, NULL, failure);
    for (size_t i = 0; ends && i < builder->rosters.count; i++) {
        FOR_EACH_POINTER (thread, builder->rosters.items[i].stream->threads)
            intake_pause(builder->trace, thread, line);
    }
    builder->skipping |= ends;
    if (builder->skipping && !ends && options->from)
        builder->skipping = !regex_search(options->from, text, NULL, failure);
}

// A main thread or a launcher may print the markers for the thread that does the work.
static void see_marker(Builder *builder, uint64_t line, Slice text, Regex *pattern, unsigned span) {
    if (!pattern || !regex_search(pattern, text, NULL, builder->trace->failure))
        return;
    Thread *thread = thread_of_line(builder, line);
    thread->markers |= (uint8_t)(1 << span);
    thread->prints_markers = true;
    if (builder->recording && !builder->options.split)
        builder->loose_markers |= (uint8_t)(1 << span);
}

static void on_text(void *context, uint64_t line, Slice text) {
    Builder *builder = context;
    Trace *trace = builder->trace;
    const BuildOptions *options = &builder->options;
    Slice name;
    if (options->split && !builder->writer.tid &&
        regex_search(options->split, text, &name, trace->failure)) {
        select_stream(builder, name);
        builder->thread_line = line;
    }
    if (!options->split)
        line_tags_see_text(&builder->line_tags, line, text);
    see_marker(builder, line, text, options->pass_marker, PASS_MARKER_SPAN);
    see_marker(builder, line, text, options->layer_marker, LAYER_MARKER_SPAN);
    Foreign foreign = foreign_of(text, line);
    if (foreign != FOREIGN_COUNT && !trace->foreign[foreign].line)
        trace->foreign[foreign] = (Spot){trace_last_file(trace), line};
    if (trace->is_excerpt)
        follow_excerpt(builder, line, text);
    if (line <= BANNER_LINES && trace->framework_named == FRAMEWORK_UNKNOWN)
        trace->framework_named = framework_named_in(text);
}

static bool check_limits(Trace *trace) {
    if (trace->catalog.overflowed) {
        error_format(trace->failure,
                     "%s has more than %zu distinct ops. Raise the limit with --max-ops; each op "
                     "takes about 700 bytes",
                     trace->files.items[trace_last_file(trace)], trace->catalog.limit);
    }
    return !error_is_set(trace->failure);
}

static int by_name(const void *a, const void *b) {
    return strverscmp(((const Roster *)a)->stream->name, ((const Roster *)b)->stream->name);
}

static void end_streams(Builder *builder, uint64_t line) {
    ARRAY_SORT(builder->rosters, by_name);
    FOR_EACH (roster, builder->rosters)
        roster_finish(roster, line);
    builder->rosters.count = 0;
    builder->writer = (ThreadId){0};
    builder->loose_markers = 0;
    builder->thread_line = 0;
    builder->recording = NULL;
    line_tags_free(&builder->line_tags);
    interner_free(&builder->stream_names);
}

// Returns false for a record that says nothing of a thread or a process.
static bool follow_writer(Builder *builder, uint64_t line, const RunRecord *record) {
    Roster *roster = builder->rosters.items;
    if (record->type == RUN_PROCESS) {
        Process *process = roster_process(roster, record->thread.pid, line);
        process->rank = record->rank;
        process->command = trace_keep_text(builder->trace, record->command);
    } else if (record->type == RUN_GAP) {
        intake_gap(builder->trace, thread_of_line(builder, line), line);
    } else if (record->type == RUN_THREAD) {
        builder->writer = record->thread;
    } else if (record->type == RUN_THREAD_END) {
        roster_end_thread(roster, builder->writer, line);
    } else {
        return false;
    }
    builder->thread = builder->writer.tid ? NULL : roster->unnamed;
    return true;
}

// Each recording in a file is a stream of its own.
static void on_run(void *context, uint64_t line, const RunRecord *record) {
    Builder *builder = context;
    Trace *trace = builder->trace;
    if (record->type == RUN_NEWER) {
        error_format(trace->failure,
                     "%s:%llu: a newer dnnlens recorded this log. Upgrade dnnlens to read it",
                     trace->files.items[trace_last_file(trace)], (unsigned long long)line);
    } else if (error_is_set(trace->failure) || follow_writer(builder, line, record)) {
        return;
    } else if (record->type == RUN_SPAN) {
        intake_span(trace, thread_of_line(builder, line), line, record, !builder->skipping);
    } else if (record->type == RUN_START && trace->recordings.count < MAX_RECORDINGS) {
        end_streams(builder, line);
        builder->recording = recording_new(record, &trace->spool, &trace->catalog.strings);
        ARRAY_PUSH(trace->recordings, builder->recording);
        if (record->start.is_cut)
            remarks_add_damage(trace, line,
                               "it is cut short, so the settings of this run are unknown");
        select_stream(builder, slice_of(""));
    } else if (record->type == RUN_START) {
        error_format(trace->failure, "more than %d recordings", MAX_RECORDINGS);
    } else if (builder->recording) {
        if (!recording_add(builder->recording, record, trace->failure))
            remarks_add_damage(trace, line, "its samples are cut short or unreadable");
        if (record->type == RUN_EXIT)
            span_times_see_call(trace, builder->rosters.items->unnamed, record->time, record->time);
        if (record->type == RUN_EXIT && record->exit.goes_on)
            roster_stop(builder->rosters.items, line);
    } else {
        trace->orphan_records++;
    }
}

Builder *builder_new(Trace *trace, const BuildOptions *options) {
    Builder *builder = alloc_zeroed(1, sizeof *builder);
    builder->trace = trace;
    builder->options = *options;
    trace->keeps_calls = options->keep_calls;
    trace->is_excerpt = options->from || options->until;
    builder->parser = parser_new(&trace->catalog, &(Sink){builder, on_timed, on_header, on_message,
                                                          on_damage, on_run, on_text});
    return builder;
}

bool builder_begin_file(Builder *builder, const char *name) {
    Trace *trace = builder->trace;
    if (trace->files.count > UINT16_MAX)
        return FAIL(trace->failure, "more than %d files", UINT16_MAX + 1);
    ARRAY_PUSH(trace->files, trace_keep_text(builder->trace, slice_of(name)));
    builder->skipping = builder->options.from != NULL;
    select_stream(builder, slice_of(""));
    return true;
}

bool builder_feed(Builder *builder, Slice bytes) {
    parser_feed(builder->parser, bytes);
    return check_limits(builder->trace);
}

FileTally builder_end_file(Builder *builder, InputEnd end) {
    Trace *trace = builder->trace;
    FileTally tally = parser_end_file(builder->parser, end);
    trace->lines += tally.lines;
    end_streams(builder, tally.lines);
    check_limits(trace);
    return tally;
}

Tally *builder_snapshot(const Builder *builder) {
    const Trace *trace = builder->trace;
    Tally *tallies = alloc_zeroed(trace_op_count(trace), sizeof *tallies);
    for (size_t op = 0; op < trace_op_count(trace); op++)
        tallies[op] = trace_op_logged(trace, op);
    FOR_EACH (roster, builder->rosters) {
        FOR_EACH_POINTER (thread, roster->stream->threads) {
            for (size_t back = 0; back < window_count(&thread->window); back++) {
                const Event *call = window_from_end(&thread->window, back);
                if (call->type == EVENT_CALL)
                    tally_add(&tallies[call->op], (Tally){1, call->duration});
            }
        }
    }
    return tallies;
}

void builder_free(Builder *builder) {
    parser_free(builder->parser);
    line_tags_free(&builder->line_tags);
    FREE_ALL(builder->rosters.items, builder);
}
