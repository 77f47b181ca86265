#include "record/transcript.h"

#include <sys/param.h>

#include "parse/chatter.h"
#include "parse/readers.h"
#include "parse/scanner.h"

// A program's output can wait in its own buffer, or be mixed with another's and never come as it
// is.
enum { MOST_ECHOES = 100000 };

static bool is_same_thread(ThreadId a, ThreadId b) {
    return a.pid == b.pid && a.tid == b.tid;
}

static void turn_to(Transcript *transcript, ThreadId thread) {
    if (!is_same_thread(thread, transcript->current))
        run_write_thread(transcript->log, thread);
    transcript->current = thread;
}

static bool is_mkl_or_zendnn_call(Slice line, MarkerMatch match) {
    return match.marker != MARKER_NONE && DIALECTS[match.marker].lacks_clock &&
           DIALECTS[match.marker].judge(
               slice_between(match.start + match.length + 1, slice_end(line))) == OPENING_RECORD &&
           !slice_find(line, ARRIVAL_KEY) && !slice_find(line, " Product build");
}

// The time since its library's start that a line of ZenDNN's gives, or -1.
static int64_t own_clock_of(Slice line) {
    MarkerMatch match = marker_find(line);
    return match.marker != MARKER_NONE && *match.start == '['
               ? zendnn_clock(slice_between(match.start + match.length + 1, slice_end(line)))
               : -1;
}

// ZenDNN never flushes, so its lines come through the relay in batches. The last of a batch is the
// least late, and tells when its clock began.
static void find_clock_start(Transcript *transcript, int64_t arrival, Slice bytes) {
    slice_take_last(&bytes, '\n');
    int64_t clock = -1;
    while (clock < 0 && slice_find(bytes, "[P"))
        clock = own_clock_of(slice_take_last(&bytes, '\n'));
    if (clock >= 0 && (!transcript->clock_start || clock < transcript->latest_clock ||
                       arrival - clock < transcript->clock_start))
        transcript->clock_start = arrival - clock;
    transcript->latest_clock = clock >= 0 ? clock : transcript->latest_clock;
}

static int64_t written_at(const Transcript *transcript, const Entry *entry, Slice line) {
    int64_t clock =
        entry->type == ENTRY_RELAYED && transcript->clock_start ? own_clock_of(line) : -1;
    return clock >= 0 ? MIN(entry->time, transcript->clock_start + clock) : entry->time;
}

// MKL prints a call when it ends, and gives no time for that. A span need not give one.
static void add_line(Transcript *transcript, const Entry *entry, ThreadId thread, Slice line) {
    Text *log = transcript->log;
    MarkerMatch match = slice_starts(line, "MKL_VERBOSE ")
                            ? (MarkerMatch){MARKER_MKL, line.data, DIALECTS[MARKER_MKL].length}
                            : marker_find(line);
    const char *blank = match.marker == MARKER_RUN
                            ? run_missing_time(slice_between(match.start, slice_end(line)))
                            : NULL;
    turn_to(transcript, thread);
    if (blank) {
        text_append(log, slice_between(line.data, blank));
        run_write_time(log, entry->time);
    }
    text_append(log, blank ? slice_between(blank, slice_end(line)) : line);
    if (is_mkl_or_zendnn_call(line, match)) {
        text_add(log, ARRIVAL_KEY);
        run_write_time(log, written_at(transcript, entry, line));
    }
    text_add(log, "\n");
}

static bool is_span(Slice line) {
    return slice_find(line, RUN_MARKER ",") &&
           (slice_find(line, ",begin,") || slice_find(line, ",end,"));
}

// The copy of a line has its thread and its place among the calls, so it stands in for the line
// itself. But where calls come through the relay, only the relay has the lines in their order.
static void add_copy(Transcript *transcript, const Entry *entry, Slice line) {
    ThreadId thread = {entry->pid, entry->leader};
    // The relay may not have had a CPU yet, to see the call itself.
    if (entry->type == ENTRY_ECHOED && chatter_is_call(line))
        transcript->channel->output_has_records = true;
    if ((entry->type == ENTRY_ECHOED && transcript->channel->output_has_records) ||
        (marker_find(line).marker != MARKER_NONE && !is_span(line)))
        return;
    add_line(transcript, entry, thread, line);
    if (entry->type != ENTRY_ECHOED)
        return;
    if (is_span(line))
        transcript->relayed_by = thread;
    if (transcript->echo_counts.count == MOST_ECHOES) {
        interner_free(&transcript->echoes);
        transcript->echo_counts.count = 0;
    }
    uint64_t hash = hash_slice(line);
    uint32_t id = interner_add(&transcript->echoes, KEY_OF(hash));
    ARRAY_EXTEND(transcript->echo_counts, id + 1);
    transcript->echo_counts.items[id]++;
}

static void add_relayed(Transcript *transcript, const Entry *entry, Slice line) {
    uint64_t hash = transcript->echo_counts.count ? hash_slice(line) : 0;
    uint32_t id = interner_find(&transcript->echoes, KEY_OF(hash));
    if (id != NOT_INTERNED && transcript->echo_counts.items[id])
        transcript->echo_counts.items[id]--;
    else if (entry->time >= transcript->channel->from || !chatter_is_call(line))
        add_line(transcript, entry, transcript->relayed_by, line);
}

static PartialLine *find_partial(Transcript *transcript, ThreadId writer) {
    FOR_EACH (partial, transcript->partial) {
        if (is_same_thread(partial->writer, writer))
            return partial;
    }
    return NULL;
}

static void forget_partial(Transcript *transcript, PartialLine *partial) {
    if (partial) {
        text_free(&partial->text);
        *partial = transcript->partial.items[--transcript->partial.count];
    }
}

// Only whole lines enter the log, so that nothing lands inside one.
static void add_pieces(Transcript *transcript, const Entry *entry, Slice bytes) {
    ThreadId writer = {entry->pid, entry->tid};
    for (const char *end = slice_end(bytes); bytes.length;) {
        Slice line = slice_take(&bytes, '\n');
        bool is_whole = slice_end(line) < end;
        if (!is_whole && !find_partial(transcript, writer))
            ARRAY_PUSH(transcript->partial, (PartialLine){writer, {0}});
        PartialLine *partial = find_partial(transcript, writer);
        if (partial) {
            text_append(&partial->text, line);
            line = text_slice(&partial->text);
        }
        if (!is_whole && line.length <= MAX_RECORD)
            continue;
        if (entry->type == ENTRY_RELAYED)
            add_relayed(transcript, entry, line);
        else
            add_line(transcript, entry, (ThreadId){entry->pid, entry->leader}, line);
        forget_partial(transcript, partial);
    }
}

void transcript_add(Transcript *transcript, const Entry *entry, Slice bytes) {
    ThreadId thread = {entry->pid, entry->leader};
    int32_t rank;
    if (entry->after_gap)
        forget_partial(transcript, find_partial(transcript, (ThreadId){entry->pid, entry->tid}));
    if (entry->after_gap && entry->tid == entry->leader) {
        turn_to(transcript, thread);
        run_write_gap(transcript->log);
    }
    if (entry->type == ENTRY_RELAYED)
        find_clock_start(transcript, entry->time, bytes);
    if (entry->type == ENTRY_LOG || entry->type == ENTRY_RELAYED) {
        add_pieces(transcript, entry, bytes);
    } else if (entry->type == ENTRY_OP) {
        turn_to(transcript, thread);
        run_write_op(transcript->log, bytes);
    } else if (entry->type == ENTRY_BEGIN || entry->type == ENTRY_END) {
        turn_to(transcript, thread);
        run_write_span(transcript->log, entry->type == ENTRY_END, entry->time, bytes);
    } else if (entry->type == ENTRY_PRINTED || entry->type == ENTRY_ECHOED) {
        add_copy(transcript, entry, bytes);
    } else if (entry->type == ENTRY_PROCESS && bytes.length >= sizeof rank) {
        memcpy(&rank, bytes.data, sizeof rank);
        run_write_process(transcript->log, entry->pid, rank, slice_after(bytes, sizeof rank));
    } else if (entry->type == ENTRY_THREAD_END) {
        turn_to(transcript, thread);
        run_write_thread_end(transcript->log);
    }
}

Slice transcript_last_words(Transcript *transcript) {
    const PartialLine *partial = find_partial(transcript, (ThreadId){0});
    if (partial)
        turn_to(transcript, transcript->relayed_by);
    return partial ? text_slice(&partial->text) : slice_of("");
}

void transcript_free(Transcript *transcript) {
    FOR_EACH (partial, transcript->partial)
        text_free(&partial->text);
    interner_free(&transcript->echoes);
    FREE_ALL(transcript->partial.items, transcript->echo_counts.items);
}
