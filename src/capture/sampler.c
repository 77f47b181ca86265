#include "capture/sampler.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>

#include "base/clock.h"
#include "capture/focus.h"
#include "capture/symbols.h"

// A report is in its ring within this time, so all CPUs' reports up to then can be put in order.
enum { DRAIN_MS = 20, SETTLING_NS = 5000000, SAMPLES_IN_LINE = 100 };

typedef struct {
    FunctionName name;
    uint8_t wall_class;
    uint32_t id_plus_one; // in the log; it gets one when a sample first needs it
} Candidate;

struct Sampler {
    PerfEvents *events;
    Symbols *symbols;
    Classifier *classifier;
    Focus focus;
    Interner candidate_ids;
    ARRAY(Candidate) candidates;
    uint32_t written_functions;
    Text made;

    pthread_t thread;
    bool has_thread;
    atomic_bool stopping;
    atomic_uint untaken; // samples
    pthread_mutex_t lock;
    Text records;
};

static uint32_t candidate_of(Sampler *sampler, FunctionMode mode, uint32_t location) {
    uint32_t key[] = {mode, location};
    uint32_t id = interner_add(&sampler->candidate_ids, KEY_OF(key));
    if (id == sampler->candidates.count) {
        Location place = symbols_location(sampler->symbols, location);
        FunctionName name = {mode, slice_of(place.library), slice_of(place.name)};
        ARRAY_PUSH(sampler->candidates,
                   (Candidate){name, classifier_judge(sampler->classifier, name).wall_class, 0});
    }
    return id;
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
    static const FunctionMode modes[] = {[IN_PROGRAM] = MODE_RUN,
                                         [IN_SYSTEM_CALL] = MODE_CALL,
                                         [IN_FAULT] = MODE_FAULT,
                                         [IN_KERNEL] = MODE_KERNEL};
    FunctionMode mode = modes[seen->place];
    uint32_t location = mode == MODE_KERNEL
                            ? GENERATED_CODE
                            : symbols_locate(sampler->symbols, seen->process, seen->address);
    Location place = symbols_location(sampler->symbols, location);
    bool says_nothing =
        !*place.name && (!*place.library || string_starts(place.library, "libc.") ||
                         string_starts(place.library, "libc-") || *place.library == '[');
    uint32_t caller =
        says_nothing && mode_names_function(mode) ? find_caller(sampler, seen) : GENERATED_CODE;
    uint32_t function = candidate_of(sampler, caller && mode == MODE_RUN ? MODE_UNDER : mode,
                                     caller ? caller : location);
    unsigned wall_class = sampler->candidates.items[function].wall_class;
    // A worker that spins is interrupted too, and that is no page fault.
    if (mode == MODE_FAULT) {
        uint32_t plain = candidate_of(sampler, MODE_RUN, location);
        bool spins = sampler->candidates.items[plain].wall_class == WALL_THREADING;
        function = spins ? plain : function;
        wall_class = spins ? WALL_THREADING : wall_class;
    }
    sampler->untaken++;
    focus_sample(&sampler->focus, seen, function, wall_class);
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
        Candidate *function = &sampler->candidates.items[sample->function];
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

Sampler *sampler_new(void) {
    PerfEvents *events = perf_events_open();
    if (!events)
        return NULL;
    Sampler *sampler = alloc_zeroed(1, sizeof *sampler);
    sampler->events = events;
    sampler->symbols = symbols_new();
    sampler->classifier = classifier_new();
    sampler->focus.sees_kernel = perf_events_include_kernel(events);
    sampler->focus.clock = clock_wall_ns();
    StandIns *stand_ins = &sampler->focus.stand_ins;
    stand_ins->faults = candidate_of(sampler, MODE_FAULT, GENERATED_CODE);
    stand_ins->kernel = candidate_of(sampler, MODE_KERNEL, GENERATED_CODE);
    stand_ins->asleep = candidate_of(sampler, MODE_ASLEEP, GENERATED_CODE);
    stand_ins->preempted = candidate_of(sampler, MODE_PREEMPTED, GENERATED_CODE);
    stand_ins->reader = candidate_of(sampler, MODE_READER, GENERATED_CODE);
    pthread_mutex_init(&sampler->lock, NULL);
    int failure = pthread_create(&sampler->thread, NULL, keep_draining, sampler);
    sampler->has_thread = !failure;
    if (failure) {
        Text unused = {0};
        sampler_finish(sampler, &unused);
        text_free(&unused);
        errno = failure;
    }
    return failure ? NULL : sampler;
}

bool sampler_sees_kernel(const Sampler *sampler) {
    return perf_events_include_kernel(sampler->events);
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
    if (sampler->has_thread)
        pthread_join(sampler->thread, NULL);
    drain(sampler, true);
    sampler_take(sampler, log);
    size_t most_ready = sampler->focus.most_ready;
    perf_events_close(sampler->events);
    symbols_free(sampler->symbols);
    classifier_free(sampler->classifier);
    focus_free(&sampler->focus);
    interner_free(&sampler->candidate_ids);
    free(sampler->candidates.items);
    text_free(&sampler->made);
    text_free(&sampler->records);
    pthread_mutex_destroy(&sampler->lock);
    free(sampler);
    return most_ready;
}
