#include "trace/roster.h"

#include <sys/param.h>

#include "trace/critical_path.h"
#include "trace/intake.h"

Process *roster_process(Roster *roster, uint32_t pid, uint64_t line) {
    uint32_t id = interner_add(&roster->pids, KEY_OF(pid));
    if (id == roster->processes.count) {
        Process *process = arena_alloc(&roster->trace->catalog.strings.arena, sizeof *process);
        *process = (Process){pid, roster->trace->process_count++, NAN, .first_line = line};
        ARRAY_PUSH(roster->processes, process);
    }
    return roster->processes.items[id];
}

static Thread *add_thread(Roster *roster, Process *process, uint32_t tid, uint64_t line) {
    Stream *stream = roster->stream;
    Thread thread = {stream,
                     process,
                     tid,
                     .first_line = line,
                     .starts_whole = tid != 0,
                     .ends_whole = true,
                     .timeline.one_clock = stream->recording != NULL,
                     .events.spool = &roster->trace->spool};
    Thread *added = alloc_copy(&thread, 1, sizeof thread);
    ARRAY_PUSH(stream->threads, added);
    return added;
}

Roster roster_begin(Trace *trace, const char *name, Recording *recording) {
    Roster roster = {trace, arena_alloc(&trace->catalog.strings.arena, sizeof(Stream)),
                     .unnamed = NULL};
    *roster.stream = (Stream){name, trace_last_file(trace), .recording = recording};
    roster.unnamed = add_thread(&roster, roster_process(&roster, 0, 0), 0, 0);
    return roster;
}

Thread *roster_thread(Roster *roster, ThreadId id, uint64_t line) {
    uint32_t slot = interner_add(&roster->thread_ids, KEY_OF(id));
    ARRAY_EXTEND(roster->living, slot + 1);
    Thread *thread = roster->living.items[slot];
    Process *process = thread ? thread->process : roster_process(roster, id.pid, line);
    if (process->shares_passes && process->first_thread) {
        if (process->first_thread != thread)
            process->first_thread->tid = 0;
        return process->first_thread;
    }
    if (thread)
        return thread;
    if (roster->stream->threads.count > MAX_THREADS) {
        error_format(roster->trace->failure,
                     "%s:%llu: more than %d threads made calls. Record less of the run, with "
                     "dnnlens run --duration",
                     roster->stream->name, (unsigned long long)line, MAX_THREADS);
        return roster->unnamed;
    }
    thread = roster->living.items[slot] = add_thread(roster, process, id.tid, line);
    process->first_thread = process->first_thread ? process->first_thread : thread;
    return thread;
}

void roster_end_thread(Roster *roster, ThreadId id, uint64_t line) {
    uint32_t slot = interner_find(&roster->thread_ids, KEY_OF(id));
    Thread *thread = slot == NOT_INTERNED ? NULL : roster->living.items[slot];
    if (!thread || thread->process->shares_passes)
        return;
    intake_finish(roster->trace, thread, line);
    roster->living.items[slot] = NULL;
    if (thread->process->first_thread == thread)
        thread->process->first_thread = NULL;
}

void roster_stop(Roster *roster, uint64_t line) {
    FOR_EACH (thread, roster->living) {
        if (*thread) {
            intake_gap(roster->trace, *thread, line);
            (*thread)->ends_whole = false;
        }
    }
    intake_gap(roster->trace, roster->unnamed, line);
}

static int by_place(const void *left, const void *right) {
    const Thread *a = *(Thread *const *)left;
    const Thread *b = *(Thread *const *)right;
    return a->did_work != b->did_work ? ORDER(a->did_work, b->did_work)
           : a->process != b->process ? ORDER(a->process->index, b->process->index)
                                      : ORDER(a->first_line, b->first_line);
}

static int64_t end_of(const Thread *thread) {
    return thread->timeline.origin + thread->timeline.clock;
}

static void count_thread(Stream *stream, Thread *thread) {
    const Timeline *timeline = &thread->timeline;
    tally_add(&stream->logged, thread->logged);
    stream->events += thread->events.count;
    stream->span_events += thread->span_events;
    stream->restarts += thread->restarts;
    stream->stamped_calls += timeline->stamped_calls;
    stream->unstamped_calls += timeline->unstamped_calls;
    stream->elapsed += timeline_elapsed(timeline);
    stream->has_spans |= thread->last_pass_line > thread->spans_from;
    stream->is_crowded |= timeline->squeezed > thread->logged.ns / 10;
    stream->mixes_threads |= !thread->process->pid && timeline_mixes_threads(timeline);
    stream->first_worker += !thread->did_work && stream->first_worker + 1 < stream->threads.count;
    thread->process->workers += thread->did_work;
    if (!stream->last_to_end || end_of(thread) > end_of(stream->last_to_end))
        stream->last_to_end = thread;
}

// A lone worker has the help of all other threads. Where there are several, nothing says for which
// of them another thread works.
static void give_samples(Trace *trace, const Stream *stream, Thread *thread) {
    ThreadId id = {thread->process->pid, thread->tid};
    bool leads_all = thread == stream_first_worker(stream) && stream_worker_count(stream) == 1;
    if (!trace->keeps_calls || !thread_recording(thread))
        return;
    if (leads_all || (thread->did_work && (thread->process->workers == 1 || !id.tid))) {
        thread->samples =
            critical_path_samples(stream->recording, id, leads_all || !id.pid, trace->failure);
    } else {
        const SampledThread *own = recording_find_thread(stream->recording, id);
        thread->samples = own ? &own->samples : NULL;
    }
}

static void keep_threads_with_events(Roster *roster, uint64_t line) {
    Stream *stream = roster->stream;
    size_t kept = 0;
    for (size_t i = 0; i < stream->threads.count; i++) {
        Thread *thread = stream->threads.items[i];
        intake_finish(roster->trace, thread, line);
        bool stands_in = !kept && i + 1 == stream->threads.count && stream->recording;
        if (thread->logged.calls || thread->span_events || stands_in)
            stream->threads.items[kept++] = thread;
        else
            thread_free(thread);
    }
    stream->threads.count = kept;
}

static int evidence_of_model(const Thread *thread) {
    return thread->span_events                         ? 3
           : thread->kind_count == FEWEST_OPS_OF_MODEL ? 2
                                                       : thread->kind_count > 0;
}

// The model's threads are those with the best evidence of one.
static void find_workers(Stream *stream) {
    int best = 1;
    FOR_EACH_POINTER (thread, stream->threads)
        best = MAX(best, evidence_of_model(thread));
    FOR_EACH_POINTER (thread, stream->threads)
        thread->did_work = evidence_of_model(thread) == best;
}

void roster_finish(Roster *roster, uint64_t line) {
    Trace *trace = roster->trace;
    Stream *stream = roster->stream;
    keep_threads_with_events(roster, line);
    find_workers(stream);
    ARRAY_SORT(stream->threads, by_place);
    FOR_EACH_POINTER (thread, stream->threads) {
        count_thread(stream, thread);
        thread->index = (uint32_t)trace->threads.count;
        if (thread->logged.calls || thread->span_events)
            ARRAY_PUSH(trace->threads, thread);
    }
    FOR_EACH_POINTER (thread, stream->threads)
        give_samples(trace, stream, thread);
    if (stream->threads.count)
        ARRAY_PUSH(trace->streams, stream);
    else
        free(stream->threads.items);
    interner_free(&roster->pids);
    interner_free(&roster->thread_ids);
    FREE_ALL(roster->processes.items, roster->living.items);
}
