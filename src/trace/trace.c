#include "trace/trace.h"

#include <sys/param.h>

#include "base/stats.h"
#include "parse/sizes.h"

const char *const ENVIRONMENT_KEYS[HEADER_COUNT] = {
    [HEADER_VERSION] = "version", [HEADER_COMMIT] = "commit", [HEADER_RUNTIME] = "runtime",
    [HEADER_THREADS] = "threads", [HEADER_ISA] = "isa",       [HEADER_GPU] = "gpu",
    [HEADER_FILTER] = "filter",   [HEADER_MKL] = "mkl",       [HEADER_MKL_ISA] = "mkl_isa"};

Trace *trace_new(size_t max_ops) {
    Trace *trace = alloc_zeroed(1, sizeof *trace);
    trace->catalog.limit = max_ops;
    trace->spans = spans_new(&trace->catalog.strings);
    trace->failure = alloc_zeroed(1, sizeof *trace->failure);
    return trace;
}

void thread_free(Thread *thread) {
    timeline_finish(&thread->timeline);
    FREE_ALL(thread->events.blocks.items, thread->window.events, thread->open_spans.items,
             thread->inner.items, thread);
}

void trace_free(Trace *trace) {
    if (!trace)
        return;
    FOR_EACH (total, trace->totals)
        sketch_free(&total->time);
    FOR_EACH_POINTER (stream, trace->streams) {
        FOR_EACH_POINTER (thread, stream->threads)
            thread_free(thread);
        free(stream->threads.items);
    }
    for (size_t i = 0; i < trace->recordings.count; i++)
        recording_free(trace->recordings.items[i]);
    FREE_ALL(trace->streams.items, trace->recordings.items, trace->totals.items,
             trace->creations.items, trace->children.items, trace->messages.items,
             trace->untimed_ops.items, trace->threads.items, trace->files.items, trace->failure);
    spans_free(&trace->spans);
    catalog_free(&trace->catalog);
    spool_free(&trace->spool);
    interner_free(&trace->family_ids);
    interner_free(&trace->message_ids);
    free(trace);
}

const char *trace_keep_text(Trace *trace, Slice text) {
    return interner_printable(&trace->catalog.strings, slice_at_most(text, LONGEST_TEXT));
}

const Recording *thread_recording(const Thread *thread) {
    const Timeline *timeline = &thread->timeline;
    const Recording *recording = thread->stream->recording;
    bool within = recording && timeline->one_clock && timeline->anchorings == 1 &&
                  (!recording->has_exit || timeline->origin + timeline->first <= recording->end);
    return within || !(thread->logged.calls + thread->span_events) ? recording : NULL;
}

Label process_label(const Process *process) {
    return !process->pid          ? (Label){"unknown"}
           : isnan(process->rank) ? label_printf("pid %u", process->pid)
                                  : label_printf("rank %.0f (pid %u)", process->rank, process->pid);
}

Label thread_label(const Thread *thread) {
    Label process = process_label(thread->process);
    return thread->tid ? label_printf("thread %u of %s", thread->tid, process.text) : process;
}

Tally trace_logged(const Trace *trace) {
    Tally logged = {0};
    for (size_t i = 0; i < trace->threads.count; i++)
        tally_add(&logged, trace->threads.items[i]->logged);
    return logged;
}

Tally trace_logged_by(const Trace *trace, Source source) {
    Tally logged = {0};
    for (size_t id = 0; id < trace_op_count(trace); id++) {
        if (trace_op(trace, id)->source == source)
            tally_add(&logged, trace_op_logged(trace, id));
    }
    return logged;
}

Tally trace_op_logged(const Trace *trace, size_t id) {
    const Sketch *time = &trace->totals.items[id].time;
    return (Tally){time->count, time->total};
}

Tally trace_op_usage(const Trace *trace, size_t id) {
    Tally usage = trace_op_logged(trace, id);
    tally_add(&usage, trace->totals.items[id].nested);
    return usage;
}

static double sum_of_elapsed(const Trace *trace) {
    double span = trace->threads.count ? 0 : NAN;
    for (size_t i = 0; i < trace->threads.count; i++) {
        const Timeline *timeline = &trace->threads.items[i]->timeline;
        span += timeline->stamped_calls ? (double)timeline_elapsed(timeline) : NAN;
    }
    return span;
}

static int by_start(const void *a, const void *b) {
    return ORDER(((const Covered *)a)->start, ((const Covered *)b)->start);
}

// A thread of several runs has its pauses left out, so it has no one place among the others.
double trace_elapsed(const Trace *trace) {
    AUTO_FREE ARRAY(Covered) spans = {0};
    FOR_EACH_POINTER (thread, trace->threads) {
        const Timeline *timeline = &thread->timeline;
        if (timeline->anchorings == 1 && thread->has_real_clock)
            ARRAY_PUSH(spans, (Covered){timeline->origin + timeline->first,
                                        timeline->origin + timeline->clock, 0});
    }
    ARRAY_SORT(spans, by_start);
    double shared = 0;
    int64_t end = INT64_MIN;
    FOR_EACH (span, spans) {
        shared += span->start < end ? (double)(MIN(end, span->end) - span->start) : 0;
        end = MAX(end, span->end);
    }
    return sum_of_elapsed(trace) - shared;
}

double trace_concurrency(const Trace *trace) {
    return fmax(1, ratio(sum_of_elapsed(trace), trace_elapsed(trace)));
}

double trace_busy(const Trace *trace) {
    double busy = 0;
    for (size_t i = 0; i < trace->threads.count; i++)
        busy += (double)trace->threads.items[i]->timeline.busy;
    return trace->threads.count ? busy / trace_concurrency(trace) : NAN;
}

double trace_unlogged(const Trace *trace) {
    return trace_elapsed(trace) - trace_busy(trace);
}

const char *trace_header(const Trace *trace, HeaderField field) {
    return trace->environment.mixed[field] ? NULL : trace->environment.fields[field];
}

double trace_team_size(const Trace *trace) {
    const char *threads = trace_header(trace, HEADER_THREADS);
    double count = threads ? leading_number(slice_of(threads), NAN) : NAN;
    return count >= 1 && count <= UINT16_MAX ? count : NAN;
}

Label trace_where(const Trace *trace, Spot spot) {
    unsigned long long line = spot.line;
    if (trace->files.count < 2)
        return label_printf("line %llu", line);
    return label_printf("%s:%llu", basename(trace->files.items[spot.file]), line);
}
