#include "record/activity.h"

#include <sys/param.h>

// A thread is new for its first so many samples in an op's kernel, and sampling stays dense for a
// while after the last of them.
enum { SAMPLES_WHILE_NEW = 1000, DENSE_AFTER_NEW_NS = 500000000 };

static uint32_t weight_of(bool is_sparse) {
    return (uint32_t)((sampling_period(is_sparse) + SAMPLE_PERIOD_NS / 2) / SAMPLE_PERIOD_NS);
}

// A sample is this late before it counts as missing.
static int64_t overdue_of(const Activity *activity) {
    return sampling_period(activity->is_sparse) * 3 / 2;
}

static void emit(Activity *activity, ThreadActivity *thread, Sample sample) {
    const Sample *last = thread->samples.count ? ARRAY_END(thread->samples) - 1 : NULL;
    if (last)
        sample.time = MAX(sample.time, last->time + (int64_t)(last->count - 1) * SAMPLE_PERIOD_NS);
    else
        ARRAY_PUSH(activity->with_samples, (uint32_t)(thread - activity->threads.items));
    if (thread->is_loading && sample.function != MODE_PREEMPTED)
        sample.function = MODE_LOADING;
    ARRAY_PUSH(thread->samples, sample);
}

// Off a CPU, a thread is sampled at each whole period of the clock.
static void advance(Activity *activity, ThreadActivity *thread, int64_t time) {
    int64_t from = thread->clock;
    thread->clock = MAX(from, time);
    if (thread->state == THREAD_RUNNING) {
        // Where the kernel is not sampled, a tick that lands in it gives no sample.
        for (thread->unsampled += thread->clock - from;
             !activity->sees_kernel && thread->unsampled >= overdue_of(activity);
             thread->faulted = false)
            emit(activity, thread,
                 (Sample){time - (thread->unsampled -= sampling_period(activity->is_sparse)),
                          thread->faulted ? MODE_FAULT : MODE_KERNEL, 1,
                          weight_of(activity->is_sparse)});
        return;
    }
    int64_t last = thread->state == THREAD_UNKNOWN ? 0 : thread->clock / SAMPLE_PERIOD_NS;
    for (int64_t tick = from / SAMPLE_PERIOD_NS + 1; tick <= last; tick += MOST_SAMPLES_IN_RECORD)
        emit(activity, thread,
             (Sample){tick * SAMPLE_PERIOD_NS,
                      thread->state == THREAD_PREEMPTED ? MODE_PREEMPTED : MODE_ASLEEP,
                      (uint32_t)MIN(last - tick + 1, MOST_SAMPLES_IN_RECORD), 1});
}

static ThreadActivity *thread_at(Activity *activity, const PerfEvent *seen) {
    ThreadId id = {seen->process, seen->thread};
    uint32_t index = interner_add(&activity->ids, KEY_OF(id));
    ARRAY_EXTEND(activity->threads, index + 1);
    ThreadActivity *thread = &activity->threads.items[index];
    thread->id = id;
    if (thread->state == THREAD_ASLEEP && seen->type != SEEN_SWITCH_IN)
        thread->state = THREAD_UNKNOWN;
    advance(activity, thread, seen->time);
    return thread;
}

static bool wants_cpu(unsigned state) {
    return state == THREAD_RUNNING || state == THREAD_PREEMPTED;
}

static void set_state(Activity *activity, ThreadActivity *thread, unsigned state) {
    activity->ready += (size_t)wants_cpu(state) - wants_cpu(thread->state);
    thread->state = state;
}

void activity_sample(Activity *activity, const PerfEvent *seen, uint32_t function,
                     unsigned wall_class) {
    ThreadActivity *thread = thread_at(activity, seen);
    set_state(activity, thread, THREAD_RUNNING);
    emit(activity, thread,
         (Sample){seen->time, function == MODE_KERNEL && thread->faulted ? MODE_FAULT : function, 1,
                  weight_of(seen->is_sparse)});
    int64_t ns = sampling_period(seen->is_sparse);
    thread->unsampled = MAX(thread->unsampled - ns, -ns);
    thread->faulted = false;
    if (!class_is_kernel(wall_class))
        return;
    activity->most_ready = MAX(activity->most_ready, activity->ready);
    activity->last_computing = seen->time;
    if (thread->computing_samples++ < SAMPLES_WHILE_NEW)
        activity->last_new_computing = seen->time;
}

bool activity_allows_sparse(const Activity *activity) {
    return activity->last_computing - activity->last_new_computing > DENSE_AFTER_NEW_NS;
}

void activity_name_wait(Activity *activity, const PerfEvent *seen, int64_t start,
                        uint32_t function) {
    Samples *samples = &thread_at(activity, seen)->samples;
    for (size_t i = samples->count; i-- > 0 && samples->items[i].time >= start;) {
        if (samples->items[i].function == MODE_ASLEEP)
            samples->items[i].function = function;
    }
}

// A thread's clock starts with the thread, so one that ends within a period is never sampled.
static void end_thread(Activity *activity, ThreadActivity *thread, int64_t time) {
    activity->missed += MIN(thread->unsampled, overdue_of(activity));
    if (activity->missed >= sampling_period(activity->is_sparse)) {
        activity->missed -= sampling_period(activity->is_sparse);
        emit(activity, thread, (Sample){time, MODE_MISSED, 1, weight_of(activity->is_sparse)});
    }
    activity->missed = MAX(activity->missed, 0);
    thread->unsampled = 0;
    thread->computing_samples = 0;
    thread->is_loading = false;
    set_state(activity, thread, THREAD_UNKNOWN);
}

// The time of the loss stays unknown. A sleeper that did not wake in it shows that by its next
// report.
static void note_loss(Activity *activity, const PerfEvent *loss) {
    FOR_EACH (thread, activity->threads) {
        if (thread->state == THREAD_ASLEEP)
            advance(activity, thread, loss->since);
        else
            set_state(activity, thread, THREAD_UNKNOWN);
        thread->clock = MAX(thread->clock, loss->time);
    }
}

// The other clock's next tick has nothing to do with this one's last.
static void change_clock(Activity *activity, const PerfEvent *change) {
    FOR_EACH (thread, activity->threads) {
        if (thread->state == THREAD_RUNNING)
            advance(activity, thread, change->time);
        thread->unsampled = 0;
    }
    activity->is_sparse = change->is_sparse;
}

void activity_note(Activity *activity, const PerfEvent *seen) {
    if (seen->type == SEEN_CLOCK) {
        change_clock(activity, seen);
        return;
    }
    if (seen->type == SEEN_LOSS) {
        note_loss(activity, seen);
        return;
    }
    ThreadActivity *thread = thread_at(activity, seen);
    thread->faulted |= seen->type == SEEN_FAULTS;
    if (seen->type == SEEN_LOADING)
        thread->is_loading = seen->bytes.length && *seen->bytes.data;
    else if (seen->type == SEEN_EXIT)
        end_thread(activity, thread, seen->time);
    else
        set_state(activity, thread,
                  seen->type == SEEN_PREEMPTION ? THREAD_PREEMPTED
                  : seen->type == SEEN_SLEEP    ? THREAD_ASLEEP
                                                : THREAD_RUNNING);
}

void activity_finish(Activity *activity, int64_t time) {
    FOR_EACH (thread, activity->threads) {
        if (thread->state != THREAD_RUNNING)
            advance(activity, thread, time);
    }
}

void activity_free(Activity *activity) {
    FOR_EACH (thread, activity->threads)
        free(thread->samples.items);
    FREE_ALL(activity->threads.items, activity->with_samples.items);
    interner_free(&activity->ids);
}
