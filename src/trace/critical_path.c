#include "trace/critical_path.h"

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
    const SampleList *last_to_work;
    SampleList *result;
    int64_t clock; // of its last sample
} CriticalPath;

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

static uint64_t work_of(const CriticalPath *path, const SampleList *list) {
    SampleCursor cursor = {list, path->failure, .block = 0};
    uint64_t work = 0;
    while (sample_cursor_refill(&cursor)) {
        const Function *function = &path->recording->functions.items[cursor.ahead.function];
        if (activity_of_other(path->recording, &cursor.ahead) == WORKING)
            work += (uint64_t)cursor.ahead.count * cursor.ahead.weight *
                    (class_is_product(function->kind.wall_class) ? PRODUCT_WEIGHT : 1);
    }
    return work;
}

// A sample with a weight shows work for that many periods, unless the work may have ended: when its
// thread leaves the CPU, or the lead falls asleep.
static void doubt_work(CriticalPath *path) {
    path->latest[WORKING].weight = 1;
}

// Takes the others' samples up to `time`, and returns when their next one comes.
static int64_t follow_others(CriticalPath *path, int64_t time) {
    for (; path->begun < path->others.count && path->others.items[path->begun]->first <= time;
         path->begun++) {
        Follower other = {{path->others.items[path->begun], path->failure, .block = 0}, false};
        ARRAY_PUSH(path->open, alloc_copy(&other, 1, sizeof other));
    }
    int64_t next =
        path->begun < path->others.count ? path->others.items[path->begun]->first : INT64_MAX;
    for (size_t i = path->open.count; i-- > 0;) {
        Follower *other = path->open.items[i];
        SampleCursor *cursor = &other->samples;
        for (const Sample *sample; (sample = sample_cursor_next(cursor, time + 1));) {
            FunctionMode mode = path->recording->functions.items[sample->function].mode;
            // A spinner enters the OS to yield, and an unprivileged user's samples do not say why.
            Activity activity = mode == MODE_KERNEL && other->spins
                                    ? WAITING
                                    : activity_of_other(path->recording, sample);
            if (!mode_is_off_cpu(mode))
                other->spins = activity == WAITING;
            else if (cursor->list == path->last_to_work)
                doubt_work(path);
            Sample *latest =
                &path->latest[activity == PREEMPTED && other->spins ? SPINNER : activity];
            if (sample->time < latest->time)
                continue;
            *latest = *sample;
            path->last_to_work = activity == WORKING ? cursor->list : path->last_to_work;
        }
        if (cursor->ahead.count) {
            next = MIN(next, cursor->ahead.time);
        } else {
            path->open.items[i] = path->open.items[--path->open.count];
            free(other);
        }
    }
    return next;
}

static const Sample *recent(const CriticalPath *path, Activity activity, int64_t time) {
    const Sample *latest = &path->latest[activity];
    return time - latest->time < (int64_t)OVERDUE_NS * latest->weight ? latest : NULL;
}

// Work or a wait for a CPU among the others, or else `otherwise`. Only a thread that waits for its
// team is held up by a spinner.
static const Sample *awaited(const CriticalPath *path, int64_t time, const Sample *otherwise) {
    bool waits_for_team =
        !otherwise ||
        path->recording->functions.items[otherwise->function].kind.wall_class == WALL_THREADING;
    return recent(path, WORKING, time)                     ? recent(path, WORKING, time)
           : recent(path, PREEMPTED, time)                 ? recent(path, PREEMPTED, time)
           : waits_for_team && recent(path, SPINNER, time) ? recent(path, SPINNER, time)
                                                           : otherwise;
}

static void emit(CriticalPath *path, Sample sample) {
    sample_list_add(path->result, &sample, 1, path->failure);
    path->clock = sample.time;
}

// Before the lead begins and after it ends, the others stand in for it.
static void fill(CriticalPath *path, int64_t until) {
    for (int64_t time = path->clock + SAMPLE_PERIOD_NS; time < until;) {
        int64_t next = follow_others(path, time);
        const Sample *sample = awaited(path, time, recent(path, WAITING, time));
        if (sample)
            emit(path, (Sample){time, sample->function, 1, 1});
        time = sample ? time + SAMPLE_PERIOD_NS : next;
    }
}

static void reduce(CriticalPath *path, const SampleList *lead) {
    fill(path, lead->first - SAMPLE_PERIOD_NS / 2);
    SampleCursor cursor = {lead, path->failure, .block = 0};
    bool slept = false;
    for (const Sample *sample; (sample = sample_cursor_next(&cursor, path->recording->end + 1));) {
        bool sleeps = function_sleeps(&path->recording->functions.items[sample->function]);
        Sample shown = *sample;
        if (activity_of(path->recording, sample) == WAITING) {
            follow_others(path, sample->time);
            if (sleeps && !slept && sample->time - path->latest[WORKING].time >= OVERDUE_NS)
                doubt_work(path);
            shown.function = awaited(path, sample->time, sample)->function;
        }
        emit(path, shown);
        slept = sleeps;
    }
    fill(path, path->recording->end);
}

static int by_first(const void *a, const void *b) {
    return ORDER((*(const SampleList *const *)a)->first, (*(const SampleList *const *)b)->first);
}

const SampleList *critical_path_samples(Recording *recording, ThreadId lead, bool whole,
                                        Error *error) {
    const SampledThread *own = recording_find_thread(recording, lead);
    const SampleList *leader = own ? &own->samples : NULL;
    CriticalPath path = {recording, error, .clock = recording->start - SAMPLE_PERIOD_NS};
    uint64_t most = 0;
    FOR_EACH_POINTER (thread, recording->threads) {
        if (thread == own || (!whole && thread->id.pid != lead.pid))
            continue;
        const SampleList *other = &thread->samples;
        uint64_t work = own || recording->threads.count == 1 ? 0 : work_of(&path, other);
        if (!leader || work > most) {
            other = leader;
            leader = &thread->samples;
            most = work;
        }
        if (other)
            ARRAY_PUSH(path.others, other);
    }
    if (!path.others.count)
        return leader;
    ARRAY_SORT(path.others, by_first);
    path.result = alloc_copy(&(SampleList){recording->spool, .origin = recording->start}, 1,
                             sizeof(SampleList));
    ARRAY_PUSH(recording->reduced, path.result);
    reduce(&path, leader);
    FOR_EACH_POINTER (other, path.open)
        free(other);
    FREE_ALL(path.open.items, path.others.items);
    return path.result;
}
