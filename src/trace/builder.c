#include "trace/builder.h"

#include <sys/param.h>

#include "parse/tensors.h"
#include "trace/nesting.h"
#include "trace/workers.h"

// Beyond this many nanoseconds, about 36 years, sums of times could overflow.
static const int64_t MAX_TOTAL_NS = INT64_C(1) << 60;

enum {
    MAX_WAITING_CHILDREN = WINDOW_SIZE,
    MAX_MESSAGE_TEXT = 500,
    BANNER_LINES = 200,
    MAX_RECORDINGS = 1024
};

struct Builder {
    Trace *trace;
    BuildOptions options;
    Parser *parser;
    Interner stream_names;   // of this file
    ARRAY(Stream *) streams; // by id in stream_names
    Stream *stream;          // of the line being read
    uint64_t stream_line;    // the line whose text chose it
    uint32_t streams_made;
    Workers workers;
    Recording *recording; // of this file, or NULL
    int64_t total_ns;
    bool skipping; // outside --from and --until
};

static uint16_t current_file(const Builder *builder) {
    return (uint16_t)(builder->trace->files.count - 1);
}

static const char *keep_text(Builder *builder, Slice text) {
    text.length = text.length < MAX_MESSAGE_TEXT ? text.length : MAX_MESSAGE_TEXT;
    return interner_printable(&builder->trace->catalog.strings, text);
}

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
    if (id == builder->streams.count) {
        Stream *stream = alloc_zeroed(1, sizeof *stream);
        stream->id = builder->streams_made++;
        stream->file = current_file(builder);
        stream->name = id ? keep_text(builder, name) : trace->files.items[stream->file];
        stream->calls.spool = &trace->spool;
        stream->recording = builder->recording;
        stream->timeline.one_clock = builder->recording != NULL;
        ARRAY_PUSH(builder->streams, stream);
    }
    builder->stream = builder->streams.items[id];
}

static Stream *stream_of_line(Builder *builder, uint64_t line) {
    if (builder->options.split && line != builder->stream_line)
        builder->stream = builder->streams.items[0];
    return builder->stream;
}

static void count_oldest_block(Builder *builder, Stream *stream) {
    Trace *trace = builder->trace;
    size_t count = 0;
    Call *calls = window_take_block(&stream->window, &count);
    timeline_place(&stream->timeline, calls, count);
    int64_t ns = 0;
    size_t edges = 0;
    for (const Call *call = calls; call < calls + count; call++) {
        stream->restarts += (call->flags & CALL_NEW_RUN) != 0;
        if (call->flags & CALL_EDGE) {
            edges++;
            continue;
        }
        OpTotals *totals = &trace->totals.items[call->op];
        if (!totals->time.count) {
            totals->first_ns = call->duration;
            totals->first_seen = (Spot){stream->file, call->line};
        }
        sketch_add(&totals->time, call->duration);
        totals->last_line = call->line;
        stream->has_pass_marks |= (call->flags & CALL_PASS_MARK) != 0;
        ns += call->duration;
    }
    tally_add(&stream->logged, (Tally){count - edges, ns});
    if (timeline_span(&stream->timeline) > MAX_TOTAL_NS)
        error_format(trace->failure, "%s: the timestamps are impossible: they span decades",
                     stream->name);
    if (builder->options.keep_calls && !error_is_set(trace->failure))
        calls_append_block(&stream->calls, calls, count, trace->failure);
}

static void adopt_waiting(Trace *trace, const Stream *stream, uint32_t parent, const Call *calls,
                          size_t *count) {
    for (size_t i = 0; i < *count; i++)
        nesting_add_child(trace, stream, parent, &calls[i]);
    *count = 0;
}

static Call call_of(const TimedRecord *record, uint8_t flags) {
    return (Call){record->timestamp,
                  record->duration,
                  record->line,
                  record->op->id,
                  record->weights,
                  flags | (record->timestamp == NO_TIMESTAMP ? 0 : CALL_STAMPED) |
                      (record->arrived ? CALL_ARRIVED : 0),
                  record->thread};
}

static void adopt_children(Trace *trace, Stream *stream, const TimedRecord *record) {
    Call call = call_of(record, stream->next_flags);
    adopt_waiting(trace, stream, call.op, stream->inner.items, &stream->inner.count);
    if (op_can_enclose(record->op)) {
        adopt_waiting(trace, stream, call.op, stream->steps.items, &stream->steps.count);
        nesting_adopt_children(trace, stream, &call);
        stream->next_flags = call.flags;
    }
}

// A program can print a log that was written long ago. When its lines arrived then says nothing.
static void check_clock(Stream *stream, Call *call) {
    Timeline *timeline = &stream->timeline;
    bool stamped = (call->flags & (CALL_STAMPED | CALL_ARRIVED)) == CALL_STAMPED;
    if (stamped && stream->recording && timeline->one_clock &&
        call->start < stream->recording->start) {
        timeline->one_clock = false;
        for (size_t back = 0; back < window_count(&stream->window); back++) {
            Call *earlier = window_from_end(&stream->window, back);
            earlier->flags &=
                (uint8_t)(earlier->flags & CALL_ARRIVED ? ~(CALL_STAMPED | CALL_ARRIVED) : ~0);
        }
    }
    if (call->flags & CALL_ARRIVED && stream->recording && !timeline->one_clock)
        call->flags &= (uint8_t) ~(CALL_STAMPED | CALL_ARRIVED);
    timeline->has_arrivals |= (call->flags & CALL_ARRIVED) != 0;
}

static void push_call(Builder *builder, Stream *stream, Call call) {
    if (window_count(&stream->window) == WINDOW_SIZE)
        count_oldest_block(builder, stream);
    Call *pushed = window_push(&stream->window);
    *pushed = call;
    stream->next_flags = 0;
    if (stream->recording || call.flags & CALL_ARRIVED)
        check_clock(stream, pushed);
}

static void add_call(Builder *builder, Stream *stream, const TimedRecord *record) {
    if (stream->inner.count || op_can_enclose(record->op))
        adopt_children(builder->trace, stream, record);
    if (record->line == builder->workers.line && !stream->split_suggestion)
        stream->split_suggestion = workers_see_call(&builder->workers, record->line);
    push_call(builder, stream, call_of(record, stream->next_flags));
}

static void push_edge(Builder *builder, Stream *stream, uint32_t edge, int64_t time,
                      uint64_t line) {
    uint8_t flags = (stream->next_flags & CALL_NEW_RUN) | CALL_EDGE | (time < 0 ? 0 : CALL_STAMPED);
    push_call(builder, stream, (Call){time, 0, line, edge, .flags = flags});
    stream->edges++;
}

static void close_span(Builder *builder, Stream *stream, bool implied, int64_t time,
                       uint64_t line) {
    uint32_t edge = spans_end(&builder->trace->spans, &stream->open_spans, implied);
    if (stream->spans_shown > stream->open_spans.edges.count) {
        stream->spans_shown--;
        push_edge(builder, stream, edge, time, line);
    }
}

static void note_imbalance(Trace *trace, Stream *stream, uint64_t line, const char *name,
                           bool lacks_end) {
    if (trace->unbalanced < IMBALANCES_KEPT)
        trace->imbalances[trace->unbalanced] = (Imbalance){{stream->file, line}, name, lacks_end};
    trace->unbalanced++;
}

static void cut_spans(Builder *builder, Stream *stream, size_t staying, uint64_t line) {
    const Spans *spans = &builder->trace->spans;
    for (OpenSpans *open = &stream->open_spans; open->edges.count > staying;) {
        note_imbalance(builder->trace, stream, line,
                       spans->edges.items[open->edges.items[open->edges.count - 1]].name, true);
        close_span(builder, stream, true, -1, line);
    }
}

static void on_span(Builder *builder, uint64_t line, const RunRecord *record) {
    Trace *trace = builder->trace;
    Stream *stream = stream_of_line(builder, line);
    OpenSpans *open = &stream->open_spans;
    SpanRecord span = record->span;
    span.name.length = MIN(span.name.length, (size_t)MAX_MESSAGE_TEXT);
    size_t depth = open->edges.count;
    size_t known = interner_count(&trace->spans.names);
    size_t staying = spans_staying(&trace->spans, open, &span);
    if (span.ends && staying == depth) {
        // What ends without ever having begun holds all that came before it.
        bool log_began_within =
            !depth && (!stream->edges || known < interner_count(&trace->spans.names));
        stream->spans_from = log_began_within ? line : stream->spans_from;
        stream->unbalanced += !log_began_within;
        note_imbalance(trace, stream, line, keep_text(builder, span.name), false);
        return;
    }
    stream->unbalanced += depth - staying - span.ends;
    cut_spans(builder, stream, staying + span.ends, line);
    if (span.ends) {
        stream->span_cost_ns += stream->spans_shown && span.cost_ns > 0 ? span.cost_ns : 0;
        close_span(builder, stream, false, record->time, line);
    } else if (staying == DEEPEST_SPAN || MAX(trace->spans.edges.count, known) >= MOST_EDGES) {
        error_format(trace->failure,
                     "%s:%llu: spans can nest %d deep and have %d names and sizes at most",
                     trace->files.items[stream->file], (unsigned long long)line, DEEPEST_SPAN,
                     MOST_EDGES / 2);
    } else {
        uint32_t edge = spans_begin(&trace->spans, open, &span);
        if (!builder->skipping && stream->spans_shown == staying) {
            stream->last_pass_line = stream->spans_shown++ ? stream->last_pass_line : line;
            push_edge(builder, stream, edge, record->time, line);
        }
    }
}

static void add_creation(Builder *builder, const Stream *stream, const TimedRecord *record) {
    Trace *trace = builder->trace;
    Tally *total = record->event == EVENT_COMPILE ? &trace->compiled : &trace->created;
    tally_add(total, (Tally){1, record->duration});
    ARRAY_EXTEND(trace->creations, record->op->id + 1);
    OpCreations *creations = &trace->creations.items[record->op->id];
    Spot spot = {stream->file, record->line};
    if (!creations->all.calls++)
        creations->first_seen = spot;
    creations->all.ns += record->duration;
    if (record->event != EVENT_CACHE_MISS)
        return;
    if (!creations->misses.calls++) {
        creations->first_miss_ns = record->duration;
        creations->first_miss_call = stream->window.end;
        creations->stream = stream->id;
    }
    creations->misses.ns += record->duration;
    creations->last_miss = spot;
}

static void on_timed(void *context, const TimedRecord *record) {
    Builder *builder = context;
    Trace *trace = builder->trace;
    Stream *stream = stream_of_line(builder, record->line);
    if (record->op->id >= trace->totals.count)
        ARRAY_EXTEND(trace->totals, record->op->id + 1);
    if (builder->skipping)
        return;
    if (builder->total_ns > MAX_TOTAL_NS) {
        error_format(trace->failure, "%s:%llu: the times are impossible: they add up to decades",
                     trace->files.items[stream->file], (unsigned long long)record->line);
        return;
    }
    builder->total_ns += record->duration;
    if (record->event == EVENT_CALL || record->event == EVENT_UNTIMED_CALL) {
        trace->untimed_calls += record->event == EVENT_UNTIMED_CALL;
        add_call(builder, stream, record);
    } else if (record->event == EVENT_INNER_CALL && stream->inner.count < MAX_WAITING_CHILDREN) {
        ARRAY_PUSH(stream->inner, call_of(record, 0));
    } else if (record->event == EVENT_PARTITION_STEP &&
               stream->steps.count < MAX_WAITING_CHILDREN) {
        ARRAY_PUSH(stream->steps, call_of(record, 0));
    } else if (record->event >= EVENT_CREATE && record->event != EVENT_NESTED_CREATE) {
        add_creation(builder, stream, record);
    }
}

static void note_header(Environment *environment, HeaderField field, const char *value) {
    if (!environment->fields[field])
        environment->fields[field] = value;
    environment->mixed[field] |= environment->fields[field] != value;
    if (field == HEADER_RUNTIME)
        environment->one_caller_at_a_time = !string_is(value, "threadpool");
}

static void on_header(void *context, uint64_t line, HeaderField field, Slice text) {
    Builder *builder = context;
    Stream *stream = stream_of_line(builder, line);
    // MKL's banner and oneDNN's come at their first use, which can be after the other's calls.
    bool is_banner = field == HEADER_VERSION || field == HEADER_MKL;
    bool after_onednn = field == HEADER_VERSION && window_count(&stream->window) &&
                        !stream->banners_in_run &&
                        !(window_from_end(&stream->window, 0)->flags & CALL_EDGE) &&
                        !trace_op(builder->trace, window_from_end(&stream->window, 0)->op)->is.blas;
    if (is_banner && stream->window.end == stream->edges && !builder->skipping)
        stream->starts_with_header = true;
    if (is_banner && stream->window.end && (stream->banners_in_run >> field & 1 || after_onednn)) {
        stream->next_flags |= CALL_NEW_RUN;
        stream->banners_in_run = 0;
    }
    stream->banners_in_run |= (unsigned)is_banner << field;
    builder->trace->banners += field == HEADER_VERSION;
    const char *value = keep_text(builder, text);
    note_header(&stream->environment, field, value);
    note_header(&builder->trace->environment, field, value);
}

static void on_message(void *context, const MessageRecord *record) {
    Builder *builder = context;
    Trace *trace = builder->trace;
    const Slice parts[] = {record->subject, record->text, record->impl, record->tensors,
                           record->shape};
    uint64_t key = record->type;
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        key = hash_combine(key, hash_slice(parts[i]));
    uint32_t id = interner_find(&trace->message_ids, KEY_OF(key));
    if (id != NOT_INTERNED) {
        trace->messages.items[id].count++;
        return;
    }
    // Chatty dispatch lines must not crowd out errors.
    if (trace->messages.count >=
        (record->type == MESSAGE_ERROR ? 2 * MAX_MESSAGES : MAX_MESSAGES)) {
        trace->messages_dropped++;
        return;
    }
    interner_add(&trace->message_ids, KEY_OF(key));
    Message message = {
        .type = record->type,
        .subject = keep_text(builder, record->subject),
        .text = keep_text(builder, record->text),
        .impl = keep_text(builder, record->impl),
        .types =
            tensors_parse(slice_of(keep_text(builder, record->tensors)), &trace->catalog.strings)
                ->types,
        .shape = keep_text(builder, record->shape),
        .first_seen = {current_file(builder), record->line},
        .count = 1,
    };
    ARRAY_PUSH(trace->messages, message);
}

static void on_damage(void *context, uint64_t line, const char *reason) {
    Builder *builder = context;
    Trace *trace = builder->trace;
    if (trace->damaged < DAMAGE_KEPT)
        trace->damage[trace->damaged] = (Damage){{current_file(builder), line}, reason};
    trace->damaged++;
}

// What is left out between two parts is a pause, as between two runs.
static void follow_excerpt(Builder *builder, uint64_t line, Slice text) {
    const BuildOptions *options = &builder->options;
    Error *failure = builder->trace->failure;
    bool ends =
        !builder->skipping && options->until && regex_search(options->until, text, NULL, failure);
    for (size_t i = 0; ends && i < builder->streams.count; i++) {
        Stream *stream = builder->streams.items[i];
        for (; stream->spans_shown; stream->spans_shown--) {
            OpenSpans shown = {{stream->open_spans.edges.items, .count = stream->spans_shown}};
            push_edge(builder, stream, spans_end(&builder->trace->spans, &shown, true), -1, line);
        }
        stream->next_flags = stream->window.end ? CALL_NEW_RUN : 0;
    }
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
        select_stream(builder, name);
        builder->stream_line = line;
    }
    if (!options->split)
        workers_see_text(&builder->workers, line, text);
    Stream *stream = stream_of_line(builder, line);
    if (options->pass_marker && regex_search(options->pass_marker, text, NULL, trace->failure))
        stream->next_flags |= CALL_PASS_MARK;
    if (options->layer_marker && regex_search(options->layer_marker, text, NULL, trace->failure))
        stream->next_flags |= CALL_LAYER_MARK;
    if (trace->is_excerpt)
        follow_excerpt(builder, line, text);
    if (line <= BANNER_LINES && trace->framework_named == FRAMEWORK_UNKNOWN)
        trace->framework_named = framework_named_in(text);
}

static bool check_limits(Builder *builder) {
    Trace *trace = builder->trace;
    if (parser_is_full(builder->parser)) {
        error_format(trace->failure,
                     "%s has more than %zu distinct ops. Raise the limit with --max-ops; each op "
                     "takes about 700 bytes",
                     trace->files.items[current_file(builder)], trace->catalog.limit);
    }
    return !error_is_set(trace->failure);
}

static int by_name(const void *a, const void *b) {
    return strverscmp((*(Stream *const *)a)->name, (*(Stream *const *)b)->name);
}

static void end_streams(Builder *builder, uint64_t line) {
    Trace *trace = builder->trace;
    ARRAY_SORT(builder->streams, by_name);
    for (size_t i = 0; i < builder->streams.count; i++) {
        Stream *stream = builder->streams.items[i];
        cut_spans(builder, stream, 0, line);
        while (window_count(&stream->window) && check_limits(builder))
            count_oldest_block(builder, stream);
        free(stream->window.calls);
        stream->window = (Window){0};
        if (stream->logged.calls || stream->edges)
            ARRAY_PUSH(trace->streams, stream);
        else
            stream_free(stream);
    }
    builder->streams.count = 0;
    builder->stream_line = 0;
    builder->recording = NULL;
    workers_free(&builder->workers);
    interner_free(&builder->stream_names);
}

// Each recording in a file is a stream of its own.
static void on_run(void *context, uint64_t line, const RunRecord *record) {
    Builder *builder = context;
    Trace *trace = builder->trace;
    if (record->type == RUN_NEWER) {
        error_format(trace->failure,
                     "%s:%llu: a newer dnnlens recorded this log. Upgrade dnnlens to read it",
                     trace->files.items[current_file(builder)], (unsigned long long)line);
    } else if (record->type == RUN_SPAN) {
        if (!error_is_set(trace->failure))
            on_span(builder, line, record);
    } else if (record->type == RUN_START && trace->recordings.count < MAX_RECORDINGS) {
        end_streams(builder, line);
        builder->recording = recording_new(record, &trace->spool, &trace->catalog.strings);
        ARRAY_PUSH(trace->recordings, builder->recording);
        select_stream(builder, slice_of(""));
    } else if (record->type == RUN_START) {
        error_format(trace->failure, "more than %d recordings", MAX_RECORDINGS);
    } else if (builder->recording) {
        recording_add(builder->recording, record, trace->failure);
    } else {
        trace->orphan_records++;
    }
}

Builder *builder_new(Trace *trace, const BuildOptions *options) {
    Builder *builder = alloc_zeroed(1, sizeof *builder);
    builder->trace = trace;
    builder->options = *options;
    trace->is_excerpt = options->from || options->until;
    builder->parser = parser_new(&trace->catalog, &(Sink){builder, on_timed, on_header, on_message,
                                                          on_damage, on_run, on_text});
    return builder;
}

bool builder_begin_file(Builder *builder, const char *name) {
    Trace *trace = builder->trace;
    if (trace->files.count > UINT16_MAX)
        return FAIL(trace->failure, "more than %d files", UINT16_MAX + 1);
    ARRAY_PUSH(trace->files, keep_text(builder, slice_of(name)));
    builder->skipping = builder->options.from != NULL;
    select_stream(builder, slice_of(""));
    return true;
}

bool builder_feed(Builder *builder, Slice bytes) {
    parser_feed(builder->parser, bytes);
    return check_limits(builder);
}

FileTally builder_end_file(Builder *builder, InputEnd end) {
    Trace *trace = builder->trace;
    FileTally tally = parser_end_file(builder->parser, end);
    trace->lines += tally.lines;
    end_streams(builder, tally.lines);
    check_limits(builder);
    return tally;
}

Tally *builder_snapshot(const Builder *builder) {
    const Trace *trace = builder->trace;
    Tally *tallies = alloc_zeroed(trace_op_count(trace), sizeof *tallies);
    for (size_t op = 0; op < trace_op_count(trace); op++)
        tallies[op] = trace_op_logged(trace, op);
    for (size_t i = 0; i < builder->streams.count; i++) {
        const Window *window = &builder->streams.items[i]->window;
        for (size_t back = 0; back < window_count(window); back++) {
            const Call *call = window_from_end(window, back);
            if (!(call->flags & CALL_EDGE))
                tally_add(&tallies[call->op], (Tally){1, call->duration});
        }
    }
    return tallies;
}

void builder_free(Builder *builder) {
    parser_free(builder->parser);
    workers_free(&builder->workers);
    free(builder->streams.items);
    free(builder);
}
