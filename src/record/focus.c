#include "record/focus.h"

#include <math.h>
#include <sys/param.h>

// A thread's work counts for about this long, and must beat the lead's by this factor.
static const double MEMORY_NS = 1e9;
static const double LEAD_BONUS = 1.25;

// A model's products count more, so that a busy data loader does not take the lead.
static const double PRODUCT_WEIGHT = 3;

// A sample is this late before it counts as missing.
static const int64_t OVERDUE_NS = SAMPLE_PERIOD_NS * 3 / 2;

// Reading a line of the log takes dnnlens less. Another program's time slice takes far more.
static const int64_t BRIEF_NS = 100000;

static void emit(Focus *focus, int64_t time, uint32_t function) {
    focus->last_sample = MAX(time, focus->last_sample);
    ARRAY_PUSH(focus->samples, (Sample){focus->last_sample, function});
}

static uint32_t wait_for_cpu(int64_t time, int64_t since) {
    return time - since < BRIEF_NS ? MODE_READER : MODE_PREEMPTED;
}

// What the lead waits for, when it does no work itself.
static uint32_t awaited(const Focus *focus, int64_t time, uint32_t otherwise) {
    return time - focus->other_work.time < OVERDUE_NS ? focus->other_work.function
           : focus->preempted                         ? wait_for_cpu(time, focus->last_preemption)
                                                      : otherwise;
}

void focus_advance(Focus *focus, int64_t time) {
    int64_t passed = focus->clock ? MAX(0, time - focus->clock) : 0;
    unsigned state = focus->has_lead ? focus->threads.items[focus->lead].state : THREAD_ASLEEP;
    focus->clock = MAX(focus->clock, time);
    if (state != THREAD_RUNNING) {
        for (focus->away += passed; focus->away >= SAMPLE_PERIOD_NS;) {
            int64_t at = time - (focus->away -= SAMPLE_PERIOD_NS);
            emit(focus, at,
                 state == THREAD_PREEMPTED ? wait_for_cpu(at, focus->left_cpu)
                                           : awaited(focus, at, MODE_ASLEEP));
        }
    } else if (!focus->sees_kernel) {
        // A tick that lands in the kernel then gives no sample.
        for (focus->unsampled += passed; focus->unsampled >= OVERDUE_NS; focus->faulted = false)
            emit(focus, time - (focus->unsampled -= SAMPLE_PERIOD_NS),
                 focus->faulted ? MODE_FAULT : MODE_KERNEL);
    }
}

static uint32_t set_state(Focus *focus, const PerfEvent *seen, unsigned state) {
    uint32_t id = interner_add(&focus->thread_ids, KEY_OF(seen->thread));
    ARRAY_EXTEND(focus->threads, id + 1);
    ThreadState *thread = &focus->threads.items[id];
    focus->ready += (size_t)(state != THREAD_ASLEEP) - (thread->state != THREAD_ASLEEP);
    focus->preempted += (size_t)(state == THREAD_PREEMPTED) - (thread->state == THREAD_PREEMPTED);
    thread->state = state;
    return id;
}

static double score_at(ThreadState *thread, int64_t time) {
    thread->score *= exp((double)MIN(0, thread->scored - time) / MEMORY_NS);
    thread->scored = time;
    return thread->score;
}

void focus_sample(Focus *focus, const PerfEvent *seen, uint32_t function, unsigned wall_class) {
    focus_advance(focus, seen->time);
    uint32_t id = set_state(focus, seen, THREAD_RUNNING);
    ThreadState *thread = &focus->threads.items[id];
    bool works = wall_class != WALL_THREADING;
    thread->score =
        score_at(thread, seen->time) + (class_is_product(wall_class) ? PRODUCT_WEIGHT : works);
    if (!focus->has_lead ||
        (id != focus->lead &&
         thread->score > LEAD_BONUS * score_at(&focus->threads.items[focus->lead], seen->time))) {
        focus->has_lead = true;
        focus->lead = id;
        focus->unsampled = SAMPLE_PERIOD_NS;
    }
    if (id == focus->lead) {
        emit(focus, seen->time, works ? function : awaited(focus, seen->time, function));
        focus->unsampled = MAX(focus->unsampled - SAMPLE_PERIOD_NS, -SAMPLE_PERIOD_NS);
        focus->faulted = false;
        if (works && class_is_kernel(wall_class))
            focus->most_ready = MAX(focus->most_ready, focus->ready);
    } else if (works) {
        focus->other_work = (Sample){seen->time, function};
    }
}

// After a loss no thread's state is known, so the time until then stays unaccounted for.
static void forget_states(Focus *focus, int64_t time) {
    FOR_EACH (thread, focus->threads)
        thread->state = THREAD_ASLEEP;
    focus->ready = focus->preempted = 0;
    focus->clock = MAX(focus->clock, time);
}

void focus_note(Focus *focus, const PerfEvent *seen) {
    if (seen->type == SEEN_LOSS) {
        forget_states(focus, seen->time);
        return;
    }
    focus_advance(focus, seen->time);
    bool leaves = seen->type == SEEN_SLEEP || seen->type == SEEN_EXIT;
    uint32_t id = set_state(focus, seen,
                            seen->type == SEEN_PREEMPTION ? THREAD_PREEMPTED
                            : leaves                      ? THREAD_ASLEEP
                                                          : THREAD_RUNNING);
    if (seen->type == SEEN_PREEMPTION)
        focus->last_preemption = seen->time;
    if (!focus->has_lead || id != focus->lead)
        return;
    focus->faulted |= seen->type == SEEN_FAULTS;
    focus->has_lead = seen->type != SEEN_EXIT;
    if (seen->type == SEEN_PREEMPTION)
        focus->left_cpu = seen->time;
}

void focus_free(Focus *focus) {
    FREE_ALL(focus->samples.items, focus->threads.items);
    interner_free(&focus->thread_ids);
}
