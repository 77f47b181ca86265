#include "trace/focus.h"

#include <sys/param.h>

// A model's products count more, so that a busy data loader does not take the lead.
enum { PRODUCT_WEIGHT = 3 };

// A sample is this late before it counts as missing.
enum { OVERDUE_NS = SAMPLE_PERIOD_NS * 3 / 2 };

// A SPINNER has no work, but would spin if it had a CPU.
typedef enum { WORKING, PREEMPTED, SPINNER, WAITING, ACTIVITY_COUNT } Activity;

typedef struct {
    SampleCursor samples;
    bool spins; // when it last ran
} Follower;

typedef struct {
    const Recording *recording;
    Error *failure;
    ARRAY(const SampleList *) others; // by their first time
    size_t begun;
    ARRAY(Follower *) open;
    Sample latest[ACTIVITY_COUNT]; // of the others
    SampleList *result;
    int64_t clock; // of its last sample
} Focus;

static Activity activity_of(const Recording *recording, const Sample *sample) {
    const Function *function = &recording->functions.items[sample->function];
    return function->mode == MODE_PREEMPTED                                           ? PREEMPTED
           : function_sleeps(function) || function->kind.wall_class == WALL_THREADING ? WAITING
                                                                                      : WORKING;
}

// Whatever another thread waits for, such as an idle worker of Gloo's, says nothing of the lead.
static Activity activity_of_other(const Recording *recording, const Sample *sample) {
    FunctionMode mode = recording->functions.items[sample->function].mode;
    return mode_is_off_cpu(mode) && mode != MODE_PREEMPTED ? WAITING
                                                           : activity_of(recording, sample);
}

static uint64_t work_of(const Focus *focus, const SampleList *list) {
    SampleCursor cursor = {list, focus->failure, .block = 0};
    uint64_t work = 0;
    while (sample_cursor_refill(&cursor)) {
        const Function *function = &focus->recording->functions.items[cursor.ahead.function];
        if (activity_of_other(focus->recording, &cursor.ahead) == WORKING)
            work += (uint64_t)cursor.ahead.count *
                    (class_is_product(function->kind.wall_class) ? PRODUCT_WEIGHT : 1);
    }
    return work;
}

// Takes the others' samples up to `time`, and returns when their next one comes.
static int64_t follow_others(Focus *focus, int64_t time) {
    for (; focus->begun < focus->others.count && focus->others.items[focus->begun]->first <= time;
         focus->begun++) {
        Follower other = {{focus->others.items[focus->begun], focus->failure, .block = 0}, false};
        ARRAY_PUSH(focus->open, alloc_copy(&other, 1, sizeof other));
    }
    int64_t next =
        focus->begun < focus->others.count ? focus->others.items[focus->begun]->first : INT64_MAX;
    for (size_t i = focus->open.count; i-- > 0;) {
        Follower *other = focus->open.items[i];
        SampleCursor *cursor = &other->samples;
        for (const Sample *sample; (sample = sample_cursor_next(cursor, time + 1));) {
            Activity activity = activity_of_other(focus->recording, sample);
            if (!mode_is_off_cpu(focus->recording->functions.items[sample->function].mode))
                other->spins = activity == WAITING;
            Sample *latest =
                &focus->latest[activity == PREEMPTED && other->spins ? SPINNER : activity];
            *latest = sample->time >= latest->time ? *sample : *latest;
        }
        if (cursor->ahead.count) {
            next = MIN(next, cursor->ahead.time);
        } else {
            focus->open.items[i] = focus->open.items[--focus->open.count];
            free(other);
        }
    }
    return next;
}

static const Sample *recent(const Focus *focus, Activity activity, int64_t time) {
    return time - focus->latest[activity].time < OVERDUE_NS ? &focus->latest[activity] : NULL;
}

// Work or a wait for a CPU among the others, or else `otherwise`. Only a thread that waits for its
// team is held up by a spinner.
static const Sample *awaited(const Focus *focus, int64_t time, const Sample *otherwise) {
    bool waits_for_team =
        !otherwise ||
        focus->recording->functions.items[otherwise->function].kind.wall_class == WALL_THREADING;
    return recent(focus, WORKING, time)                     ? recent(focus, WORKING, time)
           : recent(focus, PREEMPTED, time)                 ? recent(focus, PREEMPTED, time)
           : waits_for_team && recent(focus, SPINNER, time) ? recent(focus, SPINNER, time)
                                                            : otherwise;
}

static void emit(Focus *focus, int64_t time, const Sample *sample) {
    sample_list_add(focus->result, &(Sample){time, sample->function, 1}, 1, focus->failure);
    focus->clock = time;
}

// Before the lead begins and after it ends, the others stand in for it.
static void fill(Focus *focus, int64_t until) {
    for (int64_t time = focus->clock + SAMPLE_PERIOD_NS; time < until;) {
        int64_t next = follow_others(focus, time);
        const Sample *sample = awaited(focus, time, recent(focus, WAITING, time));
        if (sample)
            emit(focus, time, sample);
        time = sample ? time + SAMPLE_PERIOD_NS : next;
    }
}

static void reduce(Focus *focus, const SampleList *lead) {
    fill(focus, lead->first - SAMPLE_PERIOD_NS / 2);
    SampleCursor cursor = {lead, focus->failure, .block = 0};
    for (const Sample *sample; (sample = sample_cursor_next(&cursor, focus->recording->end + 1));) {
        bool waits = activity_of(focus->recording, sample) == WAITING;
        if (waits)
            follow_others(focus, sample->time);
        emit(focus, sample->time, waits ? awaited(focus, sample->time, sample) : sample);
    }
    fill(focus, focus->recording->end);
}

static int by_first(const void *a, const void *b) {
    return ORDER((*(const SampleList *const *)a)->first, (*(const SampleList *const *)b)->first);
}

const SampleList *focus_samples(Recording *recording, ThreadId lead, bool whole, Error *error) {
    const SampledThread *own = recording_find_thread(recording, lead);
    const SampleList *leader = own ? &own->samples : NULL;
    Focus focus = {recording, error, .clock = recording->start - SAMPLE_PERIOD_NS};
    uint64_t most = 0;
    FOR_EACH_POINTER (thread, recording->threads) {
        if (thread == own || (!whole && thread->id.pid != lead.pid))
            continue;
        const SampleList *other = &thread->samples;
        uint64_t work = own || recording->threads.count == 1 ? 0 : work_of(&focus, other);
        if (!leader || work > most) {
            other = leader;
            leader = &thread->samples;
            most = work;
        }
        if (other)
            ARRAY_PUSH(focus.others, other);
    }
    if (!focus.others.count)
        return leader;
    ARRAY_SORT(focus.others, by_first);
    focus.result = alloc_copy(&(SampleList){recording->spool, .origin = recording->start}, 1,
                              sizeof(SampleList));
    ARRAY_PUSH(recording->reduced, focus.result);
    reduce(&focus, leader);
    FOR_EACH_POINTER (other, focus.open)
        free(other);
    FREE_ALL(focus.open.items, focus.others.items);
    return focus.result;
}
