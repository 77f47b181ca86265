#include "record/sampler.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>

#include "base/clock.h"
#include "record/focus.h"
#include "record/symbols.h"

// A report is in its ring within this time, so all CPUs' reports up to then can be put in order.
enum { DRAIN_MS = 20, SETTLING_NS = 5000000, SAMPLES_IN_LINE = 100 };

typedef struct {
    FunctionName name; // its texts are NULL until it is first looked up
    uint8_t wall_class;
    uint32_t id_plus_one; // in the log; it gets one when a sample first needs it
} Candidate;

struct Sampler {
    PerfEvents *events;
    Symbols *symbols;
    Classifier *classifier;
    Focus focus;
    ARRAY(Candidate) candidates; // by number
    uint32_t written_functions;
    Text made;

    pthread_t thread;
    atomic_bool stopping;
    atomic_uint untaken; // samples
    pthread_mutex_t lock;
    Text records;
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

// Generated code, and the C library's own routines, say nothing of what they are for. The nearest
// address on the stack that has a name is as a rule their caller's.
static uint32_t find_caller(Sampler *sampler, const PerfEvent *seen) {
    for (size_t at = 0; at + sizeof(uint64_t) <= seen->stack.length; at += sizeof(uint64_t)) {
        uint64_t address;
        memcpy(&address, seen->stack.data + at, sizeof address);
        uint32_t location = symbols_locate(sampler->symbols, seen->process, address);
        if (*symbols_location(sampler->symbols, location).name)
            return location;
    }
    return GENERATED_CODE;
}

static void take_sample(Sampler *sampler, const PerfEvent *seen) {
    FunctionMode mode = seen->place;
    uint32_t location = mode == MODE_KERNEL
                            ? GENERATED_CODE
                            : symbols_locate(sampler->symbols, seen->process, seen->address);
    Location place = symbols_location(sampler->symbols, location);
    bool says_nothing =
        !*place.name && (!*place.library || string_starts(place.library, "libc.") ||
                         string_starts(place.library, "libc-") || *place.library == '[');
    uint32_t caller =
        says_nothing && mode_names_function(mode) ? find_caller(sampler, seen) : GENERATED_CODE;
    uint32_t plain = location * MODE_SLOTS + MODE_RUN;
    uint32_t function = (caller ? caller : location) * MODE_SLOTS +
                        (caller && mode == MODE_RUN ? MODE_UNDER : mode);
    // A worker that spins is interrupted too, and that is no page fault.
    if (mode == MODE_FAULT && candidate_of(sampler, plain)->wall_class == WALL_THREADING)
        function = plain;
    sampler->untaken++;
    focus_sample(&sampler->focus, seen, function, candidate_of(sampler, function)->wall_class);
}

static void take_report(void *context, const PerfEvent *seen) {
    Sampler *sampler = context;
    if (seen->type == SEEN_SAMPLE)
        take_sample(sampler, seen);
    else if (seen->type == SEEN_MAP)
        symbols_map(sampler->symbols, seen->process, seen->address, seen->length, seen->offset,
                    seen->path);
    else if (seen->type == SEEN_FORK)
        symbols_fork(sampler->symbols, seen->parent, seen->process);
    else
        focus_note(&sampler->focus, seen);
    if (seen->type == SEEN_EXEC || (seen->type == SEEN_EXIT && seen->thread == seen->process))
        symbols_forget(sampler->symbols, seen->process);
    if (seen->type == SEEN_LOSS)
        run_write_lost(&sampler->made, seen->length);
}

static void write_samples(Sampler *sampler) {
    Samples *samples = &sampler->focus.samples;
    FOR_EACH (sample, *samples) {
        Candidate *function = candidate_of(sampler, sample->function);
        if (!function->id_plus_one) {
            run_write_function(&sampler->made, sampler->written_functions, function->name);
            function->id_plus_one = ++sampler->written_functions;
        }
        sample->function = function->id_plus_one - 1;
    }
    run_write_samples(&sampler->made, samples->items, samples->count);
    samples->count = 0;
}

static void drain(Sampler *sampler, bool last) {
    int64_t until = clock_wall_ns() - (last ? 0 : SETTLING_NS);
    perf_events_drain(sampler->events, until, take_report, sampler);
    // A loss is reported only with the next report that fits, so a silent lead may yet be working.
    if (last || !sampler->focus.ready)
        focus_advance(&sampler->focus, until);
    if (last || sampler->focus.samples.count >= SAMPLES_IN_LINE)
        write_samples(sampler);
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
    while (!sampler->stopping) {
        clock_sleep_ms(DRAIN_MS);
        drain(sampler, false);
    }
    return NULL;
}

static void sampler_free(Sampler *sampler) {
    perf_events_close(sampler->events);
    symbols_free(sampler->symbols);
    classifier_free(sampler->classifier);
    focus_free(&sampler->focus);
    free(sampler->candidates.items);
    text_free(&sampler->made);
    text_free(&sampler->records);
    pthread_mutex_destroy(&sampler->lock);
    free(sampler);
}

Sampler *sampler_new(bool *sees_kernel) {
    PerfEvents *events = perf_events_open(sees_kernel);
    if (!events)
        return NULL;
    Sampler *sampler = alloc_zeroed(1, sizeof *sampler);
    sampler->events = events;
    sampler->symbols = symbols_new();
    sampler->classifier = classifier_new();
    sampler->focus.sees_kernel = *sees_kernel;
    sampler->focus.clock = clock_wall_ns();
    pthread_mutex_init(&sampler->lock, NULL);
    int failure = pthread_create(&sampler->thread, NULL, keep_draining, sampler);
    if (!failure)
        return sampler;
    sampler_free(sampler);
    errno = failure;
    return NULL;
}

double sampler_take(Sampler *sampler, Text *log) {
    pthread_mutex_lock(&sampler->lock);
    text_append(log, text_slice(&sampler->records));
    text_truncate(&sampler->records, 0);
    pthread_mutex_unlock(&sampler->lock);
    return (double)atomic_exchange(&sampler->untaken, 0) * SAMPLE_PERIOD_NS;
}

size_t sampler_finish(Sampler *sampler, Text *log) {
    sampler->stopping = true;
    pthread_join(sampler->thread, NULL);
    drain(sampler, true);
    sampler_take(sampler, log);
    size_t most_ready = sampler->focus.most_ready;
    sampler_free(sampler);
    return most_ready;
}
