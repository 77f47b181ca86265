#include "trace/builder.h"

#include "trace/intake.h"
#include "trace/remarks.h"
#include "trace/span_times.h"
#include "trace/workers.h"

enum { MAX_WAITING_CHILDREN = WINDOW_SIZE, BANNER_LINES = 200, MAX_RECORDINGS = 1024 };

struct Builder {
    Trace *trace;
    BuildOptions options;
    Parser *parser;
    Interner process_names;  // of this file
    ARRAY(Thread *) threads; // by id in process_names
    Thread *thread;          // of the line being read
    uint64_t thread_line;    // the line whose text chose it
    Workers workers;
    Recording *recording; // of this file, or NULL
    int64_t total_ns;
    bool skipping; // outside --from and --until
};

// Process 0 of a file has no name of its own, and takes the lines that --split does not match.
static void select_process(Builder *builder, Slice name) {
    Trace *trace = builder->trace;
    uint32_t id = interner_add(&builder->process_names, name);
    if (id > MAX_SPLIT_STREAMS) {
        error_format(trace->failure,
                     "--split finds more than %d streams. Its group should capture only the "
                     "process's name or rank",
                     MAX_SPLIT_STREAMS);
        return;
    }
    if (id == builder->threads.count) {
        uint16_t file = trace_last_file(trace);
        Thread *thread = alloc_zeroed(1, sizeof *thread);
        thread->process = arena_alloc(&trace->catalog.strings.arena, sizeof(Process));
        *thread->process = (Process){id ? trace_keep_text(trace, name) : trace->files.items[file],
                                     file, .recording = builder->recording};
        ARRAY_PUSH(trace->processes, thread->process);
        thread->events.spool = &trace->spool;
        thread->timeline.one_clock = builder->recording != NULL;
        ARRAY_PUSH(builder->threads, thread);
    }
    builder->thread = builder->threads.items[id];
}

static Thread *thread_of_line(Builder *builder, uint64_t line) {
    if (builder->options.split && line != builder->thread_line)
        builder->thread = builder->threads.items[0];
    return builder->thread;
}

static void add_creation(Builder *builder, const Thread *thread, const TimedRecord *record) {
    Trace *trace = builder->trace;
    Tally *total = record->type == TIMED_COMPILE ? &trace->compiled : &trace->created;
    tally_add(total, (Tally){1, record->duration});
    ARRAY_EXTEND(trace->creations, record->op->id + 1);
    OpCreations *creations = &trace->creations.items[record->op->id];
    Spot spot = {thread->process->file, record->line};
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
                     trace->files.items[thread->process->file], (unsigned long long)record->line);
        return;
    }
    builder->total_ns += record->duration;
    if (record->type == TIMED_CALL || record->type == TIMED_UNTIMED_CALL) {
        trace->untimed_calls += record->type == TIMED_UNTIMED_CALL;
        if (record->line == builder->workers.line && !thread->process->split_suggestion)
            thread->process->split_suggestion = workers_see_call(&builder->workers);
        intake_call(trace, thread, record);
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
        record->line == builder->workers.line) {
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
    bool after_onednn = field == HEADER_VERSION && window_count(&thread->window) &&
                        !thread->process->banners_in_run &&
                        window_from_end(&thread->window, 0)->type == EVENT_CALL &&
                        !trace_op(builder->trace, window_from_end(&thread->window, 0)->op)->is.blas;
    if (is_banner && thread->window.end == thread->span_events && !builder->skipping)
        thread->process->starts_with_header = true;
    if (is_banner && thread->window.end &&
        (thread->process->banners_in_run >> field & 1 || after_onednn)) {
        thread->restarted = true;
        thread->process->banners_in_run = 0;
    }
    thread->process->banners_in_run |= (unsigned)is_banner << field;
    builder->trace->banners += field == HEADER_VERSION;
    const char *value = trace_keep_text(builder->trace, text);
    note_header(&thread->process->environment, field, value);
    note_header(&builder->trace->environment, field, value);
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
    for (size_t i = 0; ends && i < builder->threads.count; i++)
        intake_pause(builder->trace, builder->threads.items[i], line);
    builder->skipping |= ends;
    if (builder->skipping && !ends && options->from)
        builder->skipping = !regex_search(options->from, text, NULL, failure);
}

static void on_text(void *context, uint64_t line, Slice text) {
    Builder *builder = context;
    Trace *trace = builder->trace;
    const BuildOptions *options = &builder->options;
    Slice name;
    if (options->split && regex_search(options->split, text, &name, trace->failure)) {
        select_process(builder, name);
        builder->thread_line = line;
    }
    if (!options->split)
        workers_see_text(&builder->workers, line, text);
    Thread *thread = thread_of_line(builder, line);
    if (options->pass_marker && regex_search(options->pass_marker, text, NULL, trace->failure))
        thread->markers |= 1 << PASS_MARKER_SPAN;
    if (options->layer_marker && regex_search(options->layer_marker, text, NULL, trace->failure))
        thread->markers |= 1 << LAYER_MARKER_SPAN;
    Foreign foreign = foreign_of(text, line);
    if (foreign != FOREIGN_COUNT && !trace->foreign[foreign].line)
        trace->foreign[foreign] = (Spot){thread->process->file, line};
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
    return strverscmp((*(Thread *const *)a)->process->name, (*(Thread *const *)b)->process->name);
}

static void end_processes(Builder *builder, uint64_t line) {
    Trace *trace = builder->trace;
    ARRAY_SORT(builder->threads, by_name);
    FOR_EACH_POINTER (thread, builder->threads) {
        intake_finish(trace, thread, line);
        if (thread->logged.calls || thread->span_events)
            ARRAY_PUSH(trace->threads, thread);
        else
            thread_free(thread);
    }
    builder->threads.count = 0;
    builder->thread_line = 0;
    builder->recording = NULL;
    workers_free(&builder->workers);
    interner_free(&builder->process_names);
}

// Each recording in a file is a process of its own.
static void on_run(void *context, uint64_t line, const RunRecord *record) {
    Builder *builder = context;
    Trace *trace = builder->trace;
    if (record->type == RUN_NEWER) {
        error_format(trace->failure,
                     "%s:%llu: a newer dnnlens recorded this log. Upgrade dnnlens to read it",
                     trace->files.items[trace_last_file(trace)], (unsigned long long)line);
    } else if (record->type == RUN_SPAN) {
        if (!error_is_set(trace->failure))
            intake_span(trace, thread_of_line(builder, line), line, record, !builder->skipping);
    } else if (record->type == RUN_START && trace->recordings.count < MAX_RECORDINGS) {
        end_processes(builder, line);
        builder->recording = recording_new(record, &trace->spool, &trace->catalog.strings);
        ARRAY_PUSH(trace->recordings, builder->recording);
        if (record->start.is_cut)
            remarks_add_damage(trace, line,
                               "it is cut short, so the settings of this run are unknown");
        select_process(builder, slice_of(""));
    } else if (record->type == RUN_START) {
        error_format(trace->failure, "more than %d recordings", MAX_RECORDINGS);
    } else if (builder->recording) {
        if (!recording_add(builder->recording, record, trace->failure))
            remarks_add_damage(trace, line, "its samples are cut short or unreadable");
        if (record->type == RUN_EXIT)
            span_times_see_call(trace, thread_of_line(builder, line), record->time, record->time);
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
    select_process(builder, slice_of(""));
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
    end_processes(builder, tally.lines);
    check_limits(trace);
    return tally;
}

Tally *builder_snapshot(const Builder *builder) {
    const Trace *trace = builder->trace;
    Tally *tallies = alloc_zeroed(trace_op_count(trace), sizeof *tallies);
    for (size_t op = 0; op < trace_op_count(trace); op++)
        tallies[op] = trace_op_logged(trace, op);
    for (size_t i = 0; i < builder->threads.count; i++) {
        const Window *window = &builder->threads.items[i]->window;
        for (size_t back = 0; back < window_count(window); back++) {
            const Event *call = window_from_end(window, back);
            if (call->type == EVENT_CALL)
                tally_add(&tallies[call->op], (Tally){1, call->duration});
        }
    }
    return tallies;
}

void builder_free(Builder *builder) {
    parser_free(builder->parser);
    workers_free(&builder->workers);
    FREE_ALL(builder->threads.items, builder);
}
