#include "record/sampler.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "record/activity.h"
#include "record/callers.h"
#include "record/symbol_table.h"

// The kernel's reports and the program's notes have all come within this time, and can be put in
// order.
enum { SETTLING_NS = (ROUND_MS + 40) * 1000000, DRAINS_PER_WRITE = 5 };

static const int64_t LONGEST_READING_NS = 3000000000;

typedef struct {
    FunctionName name; // its texts are NULL until it is first looked up
    uint8_t wall_class;
    uint32_t id_plus_one; // in the log; it gets one when a sample first needs it
} Candidate;

struct Sampler {
    PerfEvents *events;
    Symbols *symbols;
    Classifier *classifier;
    Activity activity;
    int64_t from;
    bool has_begun;
    unsigned drains;
    ARRAY(Candidate) candidates; // by number
    uint32_t written_functions;
    Text made;

    pthread_t thread;
    int stop;                   // an eventfd
    _Atomic int64_t busy_since; // 0 while it waits
    _Atomic int64_t untaken;    // sampled CPU time
    pthread_mutex_t lock;
    Text records;
    Text notes; // entries with their bytes
};

static Candidate *candidate_of(Sampler *sampler, uint32_t function) {
    ARRAY_EXTEND(sampler->candidates, function + 1);
    Candidate *candidate = &sampler->candidates.items[function];
    if (!candidate->name.library.data) {
        Location place = symbols_location(sampler->symbols, function / MODE_SLOTS);
        candidate->name =
            (FunctionName){function % MODE_SLOTS, slice_of(place.library), slice_of(place.name)};
        candidate->wall_class = classifier_judge(sampler->classifier, candidate->name).wall_class;
    }
    return candidate;
}

static uint32_t running_function(const Sampler *sampler, uint32_t location) {
    Location place = symbols_location(sampler->symbols, location);
    return location * MODE_SLOTS + (place.kind == OWN_PYTHON       ? MODE_OWN_PYTHON
                                    : place.kind == LIBRARY_PYTHON ? MODE_PYTHON
                                                                   : MODE_RUN);
}

// Generated code, the C library's own routines and the interpreter say nothing of what they are
// for. Nor does a mathematical function that a kernel of torch.compile calls.
static uint32_t function_at(Sampler *sampler, const PerfEvent *seen, uint32_t location) {
    Location place = symbols_location(sampler->symbols, location);
    bool says_nothing =
        !*place.name && (!*place.library || location_is_libc(place) || *place.library == '[');
    uint32_t caller = says_nothing ? callers_find_named(sampler->symbols, seen, place)
                                   : callers_find_compiled(sampler->symbols, seen, place);
    bool is_under = caller && seen->place == MODE_RUN &&
                    symbols_location(sampler->symbols, caller).kind != COMPILED_BY_TORCH;
    uint32_t function =
        (caller ? caller : location) * MODE_SLOTS + (is_under ? MODE_UNDER : seen->place);
    if (seen->place != MODE_RUN)
        return function;
    uint32_t python = candidate_of(sampler, function)->wall_class == WALL_INTERPRETER
                          ? callers_find_python(sampler->symbols, seen)
                          : GENERATED_CODE;
    return python ? running_function(sampler, python) : function;
}

static void take_sample(Sampler *sampler, const PerfEvent *seen) {
    FunctionMode mode = seen->place;
    symbols_update(sampler->symbols, seen->process, seen->time);
    uint32_t location = mode == MODE_KERNEL
                            ? GENERATED_CODE
                            : symbols_locate(sampler->symbols, seen->process, seen->address);
    uint32_t plain = location * MODE_SLOTS + MODE_RUN;
    uint32_t function = mode_names_function(mode) ? function_at(sampler, seen, location)
                                                  : location * MODE_SLOTS + mode;
    // A worker that spins is interrupted too, and that is no page fault.
    if (mode == MODE_FAULT && candidate_of(sampler, plain)->wall_class == WALL_THREADING)
        function = plain;
    sampler->untaken += sampling_period(seen->is_sparse);
    activity_sample(&sampler->activity, seen, function,
                    candidate_of(sampler, function)->wall_class);
}

// Python waits on a condition only for its GIL. Any other wait is named by the nearest function on
// the stack that communicates, or else by the nearest that is not the C or C++ library's.
static void take_wait(Sampler *sampler, const PerfEvent *seen) {
    Wait wait;
    if (seen->bytes.length < offsetof(Wait, stack))
        return;
    memcpy(&wait, seen->bytes.data, offsetof(Wait, stack));
    Slice stack = slice_after(seen->bytes, offsetof(Wait, caller));
    Location caller = symbols_location(
        sampler->symbols, symbols_locate(sampler->symbols, seen->process, wait.caller));
    bool in_python = slice_starts_one_of(slice_of(caller.library), "python libpython");
    uint32_t function = in_python && wait.is_on_condition ? MODE_GIL : MODE_ASLEEP;
    for (uint32_t location;
         function != MODE_GIL &&
         (location = callers_take_next(sampler->symbols, seen->process, &stack));) {
        uint32_t blocked = location * MODE_SLOTS + MODE_BLOCKED;
        bool communicates = candidate_of(sampler, blocked)->wall_class == WALL_COMMUNICATION;
        function = communicates || function == MODE_ASLEEP ? blocked : function;
        if (communicates || in_python)
            break;
    }
    activity_name_wait(&sampler->activity, seen, wait.start, function);
}

static void take_report(void *context, const PerfEvent *seen) {
    Sampler *sampler = context;
    if (seen->type == SEEN_SAMPLE)
        take_sample(sampler, seen);
    else if (seen->type == SEEN_MAP)
        symbols_map(sampler->symbols, seen);
    else if (seen->type == SEEN_WAIT)
        take_wait(sampler, seen);
    else if (seen->type == SEEN_FORK)
        symbols_fork(sampler->symbols, seen->parent, seen->process);
    else if (seen->time >= sampler->from || seen->type == SEEN_LOADING)
        activity_note(&sampler->activity, seen);
    if (seen->type == SEEN_EXEC || (seen->type == SEEN_EXIT && seen->thread == seen->process))
        symbols_forget(sampler->symbols, seen->process);
    if (seen->type == SEEN_LOSS)
        run_write_lost(&sampler->made, seen->length);
}

static void write_samples(Sampler *sampler, ThreadId thread, Samples samples) {
    FOR_EACH (sample, samples) {
        Candidate *function = candidate_of(sampler, sample->function);
        if (!function->id_plus_one) {
            run_write_function(&sampler->made, sampler->written_functions, function->name);
            function->id_plus_one = ++sampler->written_functions;
        }
        sample->function = function->id_plus_one - 1;
    }
    run_write_samples(&sampler->made, thread, samples.items, samples.count);
}

// A thread that has just woken keeps its samples, since it may yet say what it waited for.
static void write_threads(Sampler *sampler, int64_t until, bool last) {
    Activity *activity = &sampler->activity;
    size_t kept = 0;
    for (size_t i = 0; i < activity->with_samples.count; i++) {
        ThreadActivity *thread = &activity->threads.items[activity->with_samples.items[i]];
        if (!last && thread->samples.items[thread->samples.count - 1].function == MODE_ASLEEP &&
            thread->clock > until - SAMPLE_PERIOD_NS &&
            thread->samples.count < MOST_SAMPLES_IN_RECORD / 100) {
            activity->with_samples.items[kept++] = activity->with_samples.items[i];
            continue;
        }
        write_samples(sampler, thread->id, thread->samples);
        free(thread->samples.items);
        thread->samples = (Samples){0};
    }
    activity->with_samples.count = kept;
}

static void take_notes(Sampler *sampler) {
    pthread_mutex_lock(&sampler->lock);
    for (Slice rest = text_slice(&sampler->notes); rest.length;) {
        Entry entry;
        memcpy(&entry, rest.data, sizeof entry);
        perf_events_add(sampler->events,
                        &(PerfEvent){entry.type == ENTRY_WAIT ? SEEN_WAIT : SEEN_LOADING,
                                     entry.time, entry.pid, entry.tid,
                                     .bytes = {rest.data + sizeof entry, entry.length}});
        rest = slice_after(rest, sizeof entry + entry.length);
    }
    text_truncate(&sampler->notes, 0);
    pthread_mutex_unlock(&sampler->lock);
}

static void drain(Sampler *sampler, int64_t until, bool last) {
    take_notes(sampler);
    perf_events_drain(sampler->events, until, take_report, sampler);
    if (last)
        activity_finish(&sampler->activity, until);
    if (last || ++sampler->drains % DRAINS_PER_WRITE == 0)
        write_threads(sampler, until, last);
    pthread_mutex_lock(&sampler->lock);
    text_append(&sampler->records, text_slice(&sampler->made));
    pthread_mutex_unlock(&sampler->lock);
    text_truncate(&sampler->made, 0);
}

static void *keep_draining(void *context) {
    Sampler *sampler = context;
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    while (perf_events_wait(sampler->events, sampler->stop, ROUND_MS)) {
        int64_t now = clock_wall_ns();
        if (!sampler->has_begun && now + ROUND_MS * INT64_C(1000000) >= sampler->from) {
            perf_events_start(sampler->events);
            sampler->has_begun = true;
        }
        sampler->busy_since = now;
        drain(sampler, now - SETTLING_NS, false);
        perf_events_set_sparse(sampler->events, activity_allows_sparse(&sampler->activity));
        sampler->busy_since = 0;
    }
    return NULL;
}

static void sampler_free(Sampler *sampler) {
    perf_events_close(sampler->events);
    symbols_free(sampler->symbols);
    classifier_free(sampler->classifier);
    activity_free(&sampler->activity);
    text_free(&sampler->notes);
    free(sampler->candidates.items);
    text_free(&sampler->made);
    text_free(&sampler->records);
    close(sampler->stop);
    pthread_mutex_destroy(&sampler->lock);
    free(sampler);
}

Sampler *sampler_new(pid_t process, int64_t from, bool *sees_kernel, Error *refusal) {
    PerfEvents *events = perf_events_open(process, from > 0, sees_kernel, refusal);
    if (!events)
        return NULL;
    symbol_servers_forget();
    Sampler *sampler = alloc_zeroed(1, sizeof *sampler);
    sampler->events = events;
    sampler->symbols = symbols_new();
    sampler->classifier = classifier_new();
    sampler->activity.sees_kernel = *sees_kernel;
    sampler->from = from;
    sampler->has_begun = !from;
    pthread_mutex_init(&sampler->lock, NULL);
    sampler->stop = eventfd(0, EFD_CLOEXEC);
    int failure =
        sampler->stop < 0 ? errno : pthread_create(&sampler->thread, NULL, keep_draining, sampler);
    if (!failure)
        return sampler;
    sampler_free(sampler);
    error_format(refusal, "cannot sample (%s), so time outside the log stays unknown",
                 strerror(failure));
    return NULL;
}

void sampler_note(Sampler *sampler, const Entry *entry, Slice bytes) {
    Entry whole = *entry;
    whole.length = (uint16_t)MIN(bytes.length, sizeof(Wait));
    pthread_mutex_lock(&sampler->lock);
    text_append(&sampler->notes, (Slice){(const char *)&whole, sizeof whole});
    text_append(&sampler->notes, slice_at_most(bytes, whole.length));
    pthread_mutex_unlock(&sampler->lock);
}

double sampler_take(Sampler *sampler, Text *log) {
    // Reading PyTorch's symbols can take longer than the rings last. A sampler that is merely too
    // slow must lose reports, and not fill the memory.
    if (clock_wall_ns() - sampler->busy_since < LONGEST_READING_NS)
        perf_events_set_aside(sampler->events);
    pthread_mutex_lock(&sampler->lock);
    text_append(log, text_slice(&sampler->records));
    text_truncate(&sampler->records, 0);
    pthread_mutex_unlock(&sampler->lock);
    return (double)atomic_exchange(&sampler->untaken, 0);
}

size_t sampler_finish(Sampler *sampler, int64_t time, Text *log) {
    eventfd_write(sampler->stop, 1);
    pthread_join(sampler->thread, NULL);
    drain(sampler, time, true);
    sampler_take(sampler, log);
    size_t most_ready = sampler->activity.most_ready;
    sampler_free(sampler);
    return most_ready;
}
