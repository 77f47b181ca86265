// Everything kept of a log: its ops with their running totals, and its streams of threads.
// trace/builder.h fills one; the analyses only read it.
#pragma once

#include <math.h>

#include "base/sketch.h"
#include "parse/catalog.h"
#include "parse/foreign.h"
#include "parse/framework.h"
#include "parse/record.h"
#include "trace/recording.h"
#include "trace/spans.h"
#include "trace/timeline.h"
#include "trace/window.h"

enum {
    LONGEST_TEXT = 500,
    DAMAGE_KEPT = 10,
    SPAN_FAULTS_KEPT = 3,
    MAX_MESSAGES = 10000,
    MAX_SPLIT_STREAMS = 256,
    MAX_THREADS = 100000
};

typedef struct {
    uint64_t calls;
    int64_t ns;
} Tally;

static inline void tally_add(Tally *tally, Tally more) {
    tally->calls += more.calls;
    tally->ns += more.ns;
}

// A line of one of the files. Line 0 is nowhere.
typedef struct {
    uint16_t file;
    uint64_t line;
} Spot;

typedef struct {
    Sketch time; // of its top-level calls
    Tally nested;
    int64_t first_ns;
    Spot first_seen;
    uint64_t last_line;
} OpTotals;

typedef struct {
    Tally all;
    Tally misses;
    int64_t first_miss_ns;
    Spot first_seen;
    Spot last_miss;
    Spot first_miss;
} OpCreations;

// The calls of one op inside those of another.
typedef struct {
    uint32_t parent;
    uint32_t op;
    Tally tally;
} Children;

// A dispatch, check, warning or error line, with its repeats.
typedef struct {
    MessageType type;
    const char *subject;
    const char *text;
    const char *impl;
    const char *types;
    const char *shape;
    Spot first_seen;
    uint64_t count;
} Message;

typedef struct {
    uint32_t op;
    Spot spot;
} Sighting;

typedef struct {
    const char *fields[HEADER_COUNT]; // the first value of each, or NULL
    bool mixed[HEADER_COUNT];         // a later header disagreed
    bool one_caller_at_a_time; // its threading runtime runs no two primitives of a model at once
    bool waits_for_gpu;        // so its GPU calls have the times at which they ran
} Environment;

// What reports call each field.
extern const char *const ENVIRONMENT_KEYS[HEADER_COUNT];

enum { FEWEST_OPS_OF_MODEL = 3, QUEUES = 16, SPAN_TIMES_CHECKED = 4 };

typedef struct {
    int64_t last_queued;
    int64_t free;
} Queue;

typedef struct Thread Thread;

// What one file, one recording or one name of --split holds. Its threads' passes are pooled.
typedef struct {
    const char *name;
    uint16_t file;
    Environment environment;
    Recording *recording;         // or NULL
    const char *split_suggestion; // when its lines are tagged with several workers

    // Those with events: first the ones that did not run the model, and then process by process, by
    // time. A stream without events has one stand-in, for its samples.
    ARRAY(Thread *) threads;
    size_t first_worker; // the index of the first that did work, or else of the last
    const Thread *last_to_end;

    // Over all its threads.
    Tally logged;
    uint64_t events;
    uint64_t span_events; // markers apart
    uint64_t unbalanced; // spans that lack their beginning or their end, but for the log's own ends
    uint64_t mistimed;   // span events with an impossible time
    double span_cost_ns; // of reporting them all
    uint64_t restarts;
    uint64_t stamped_calls;
    uint64_t unstamped_calls;
    int64_t elapsed;
    bool has_pass_markers;
    bool has_spans;
    bool mixes_threads; // by when MKL's lines arrived, several threads wrote those that name none
    bool is_crowded;    // calls without timestamps must have run side by side, so their places are
                        // guesses
} Stream;

// Lines that do not say which process wrote them have one whose pid is 0.
typedef struct {
    uint32_t pid;
    uint32_t index; // in the trace
    double rank;    // or NAN
    const char *command;
    uint64_t first_line;
    size_t workers; // its threads that did work

    // While reading.
    unsigned banners_in_run; // a bit per HeaderField
    Thread *first_thread;
    bool shares_passes; // its threads run the ops of one pass, as TensorFlow's do, so they count as
                        // one
} Process;

// The events of one thread, with those of the OpenMP team that it leads.
struct Thread {
    Stream *stream;
    Process *process;
    uint32_t tid;   // 0 where the log does not say, and where several threads count as one
    uint32_t index; // in the trace
    uint64_t first_line;
    bool starts_whole; // its first call is the first that it made
    bool ends_whole;
    uint32_t kinds_of_op[FEWEST_OPS_OF_MODEL]; // the first that differ in more than their batch or
                                               // length
    uint8_t kind_count;
    bool did_work; // it ran the model, and not only an import or a data loader's transform
    bool has_span_times;
    uint64_t span_events;
    uint64_t last_pass_line; // where the last outermost span begins
    uint64_t spans_from;     // the log begins within spans up to this line, so those do not count
    uint64_t restarts;
    Tally logged;
    Timeline timeline;
    EventList events;          // empty unless the trace keeps them
    const SampleList *samples; // what its work was waiting for, or NULL

    // While reading.
    Window window;
    bool restarted;  // since its last event
    uint8_t markers; // seen since then, a bit per marker's span
    bool prints_markers;
    OpenSpans open_spans;
    size_t spans_shown; // how many of those have begun within the part that is kept
    ARRAY(Event) inner; // children of the next call
    bool has_real_clock;
    uint64_t last_stamped; // these two count events, as the window does
    uint64_t searched;
    uint64_t timed_spans[SPAN_TIMES_CHECKED]; // span events since the last call with a timestamp,
                                              // newest last
    size_t timed_span_count;
    int64_t latest_time; // of those, or else of that call
    int64_t last_call_start;
    int64_t early_time;   // of the last span event, if it was too early; else 0
    Queue queues[QUEUES]; // by GPU
};

typedef struct {
    Spot spot;
    const char *reason;
} Damage;

typedef enum { SPAN_LACKS_BEGINNING, SPAN_LACKS_END, SPAN_MISTIMED, CALL_MISTIMED } SpanFaultType;

typedef struct {
    SpanFaultType type;
    Spot spot;
    const char *name;
} SpanFault;

typedef struct {
    Catalog catalog;
    ARRAY(OpTotals) totals;       // by op
    ARRAY(OpCreations) creations; // by op, as far as any was created
    ARRAY(Children) children;
    ARRAY(Message) messages;
    ARRAY(Stream *) streams; // those with events or a recording
    ARRAY(Thread *) threads; // those with events
    uint32_t process_count;
    ARRAY(Recording *) recordings;
    Spans spans;
    ARRAY(const char *) files;
    Environment environment;

    Tally created;
    Tally compiled;
    uint64_t lines;
    uint64_t banners;            // oneDNN's, one per process and copy of the library
    ARRAY(Sighting) untimed_ops; // of damaged records that lack only their time
    uint64_t untimed_calls;
    uint64_t messages_dropped;
    uint64_t orphan_records;      // of `run`, in a log that lacks their start
    uint64_t partitions_guessed;  // their children were found without timestamps
    uint64_t partitions_too_long; // they held more calls than the window
    uint64_t damaged;
    Damage damage[DAMAGE_KEPT];
    Spot foreign[FOREIGN_COUNT]; // the first line of each
    uint64_t faulty_spans;
    SpanFault span_faults[SPAN_FAULTS_KEPT];
    bool is_excerpt; // --from or --until leaves some of the log out

    Framework framework_named; // by the program's own output

    bool keeps_calls;
    Spool spool;
    Interner family_ids;
    Interner message_ids;
    Error *failure; // set when the calls cannot be kept or read back
} Trace;

Trace *trace_new(size_t max_ops);
void trace_free(Trace *trace);
void thread_free(Thread *thread);

// The printable start of a log's text, which lives as long as the trace.
const char *trace_keep_text(Trace *trace, Slice text);

static inline uint16_t trace_last_file(const Trace *trace) {
    return (uint16_t)(trace->files.count - 1);
}
static inline size_t trace_op_count(const Trace *trace) {
    return trace->totals.count;
}
static inline const Op *trace_op(const Trace *trace, size_t id) {
    return trace->catalog.ops.items[id];
}
#define FOR_EACH_OP(op, trace) FOR_EACH_POINTER (op, (trace)->catalog.ops)

static inline bool event_is_marker(const Event *event) {
    return event->type != EVENT_CALL &&
           (event->span == PASS_MARKER_SPAN || event->span == LAYER_MARKER_SPAN);
}

// Gaps are real only between timestamps.
static inline bool stream_is_timed(const Stream *stream) {
    return stream->stamped_calls > 1;
}

static inline const Thread *stream_first_worker(const Stream *stream) {
    return stream->threads.items[stream->first_worker];
}

static inline size_t stream_worker_count(const Stream *stream) {
    return stream->threads.count - stream->first_worker;
}

// "rank 1 (pid 4242)", "pid 4242" or "unknown"; and "thread 4250 of pid 4242".
Label process_label(const Process *process);
Label thread_label(const Thread *thread);

// The recording whose clock the thread's events are on, or NULL.
const Recording *thread_recording(const Thread *thread);

static inline const Recording *stream_recording(const Stream *stream) {
    return thread_recording(stream_first_worker(stream));
}

// The first one, or NULL.
static inline const Recording *trace_recording(const Trace *trace) {
    return trace->recordings.count ? trace->recordings.items[0] : NULL;
}

static inline const Span *trace_span(const Trace *trace, size_t id) {
    return &trace->spans.all.items[id];
}

// Top-level calls.
Tally trace_logged(const Trace *trace);
static inline bool trace_has_calls(const Trace *trace) {
    return trace_logged(trace).calls > 0;
}
Tally trace_logged_by(const Trace *trace, Source source);
Tally trace_op_logged(const Trace *trace, size_t id);

// An op's calls, top-level and nested.
Tally trace_op_usage(const Trace *trace, size_t id);

// In ns. Elapsed and unlogged time are NAN unless every thread has timestamps. Threads that ran at
// the same time share their elapsed time, and busy time is then their mean share of it.
double trace_busy(const Trace *trace);
double trace_elapsed(const Trace *trace);
double trace_unlogged(const Trace *trace);

// The threads' elapsed times together over the trace's: above 1 when they ran at the same time.
double trace_concurrency(const Trace *trace);

// NULL when no header gave the field, or headers disagree.
const char *trace_header(const Trace *trace, HeaderField field);
double trace_team_size(const Trace *trace);

// "line 12", or "a.log:12" when there are several files.
Label trace_where(const Trace *trace, Spot spot);
