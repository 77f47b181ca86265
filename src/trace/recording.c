#include "trace/recording.h"

#include <sys/param.h>

// A packed sample is its function and the microseconds since the one before. A longer time takes
// words of its own, which count in PAUSE microseconds.
enum {
    US = 1000,
    TIME_BITS = 12,
    PAUSE = (1 << TIME_BITS) - 1,
    LONGEST_PAUSE = MOST_FUNCTIONS - 1
};

_Static_assert(MOST_FUNCTIONS <= 1 << (32 - TIME_BITS), "a word has room for the function");

Recording *recording_new(const RunRecord *record, Spool *spool, Interner *strings) {
    Recording recording = {spool, strings, .start = record->time, .end = record->time,
                           .settings = record->start};
    recording.settings.onednn_setting =
        slice_of(interner_printable(strings, record->start.onednn_setting));
    recording.settings.mkl_setting =
        slice_of(interner_printable(strings, record->start.mkl_setting));
    return alloc_copy(&recording, 1, sizeof recording);
}

void recording_free(Recording *recording) {
    classifier_free(recording->classifier);
    free(recording->functions.items);
    interner_free(&recording->function_ids);
    FREE_ALL(recording->blocks.items, recording->newest.items, recording);
}

// `run` numbers functions in order, so an id is nearly always its own place.
static inline uint32_t place_of(Recording *recording, uint32_t id) {
    if (id < recording->functions.count && recording->functions.items[id].id == id)
        return id;
    uint32_t place = interner_add(&recording->function_ids, KEY_OF(id));
    if (place == recording->functions.count)
        ARRAY_PUSH(recording->functions, (Function){.kind.wall_class = WALL_UNKNOWN, .id = id});
    return place;
}

static void add_function(Recording *recording, const RunRecord *record) {
    AutoText name = {0};
    function_describe(record->function, &name);
    if (!recording->classifier)
        recording->classifier = classifier_new();
    uint32_t place = place_of(recording, record->id);
    recording->functions.items[place] =
        (Function){record->function.mode, classifier_judge(recording->classifier, record->function),
                   interner_printable(recording->strings, text_slice(&name)),
                   record->function.library.length
                       ? interner_printable(recording->strings, record->function.library)
                       : NULL,
                   record->id};
}

static inline void add_word(Recording *recording, uint32_t word, Error *error) {
    ARRAY_PUSH(recording->newest, word);
    if (recording->newest.count < SAMPLES_PER_BLOCK)
        return;
    ARRAY_PUSH(recording->blocks, spool_size(recording->spool));
    spool_append(recording->spool,
                 (Slice){(const char *)recording->newest.items, SAMPLES_PER_BLOCK * sizeof word},
                 error);
    recording->newest.count = 0;
}

static bool add_samples(Recording *recording, const RunRecord *record, Error *error) {
    Sample samples[MOST_SAMPLES_IN_RECORD];
    size_t count = run_samples_take(record, samples);
    int64_t sampled_us = recording->sampled_us;
    for (const Sample *sample = samples; sample < samples + count; sample++) {
        int64_t us = MAX(0, (sample->time - recording->start) / US - sampled_us);
        sampled_us += us;
        for (int64_t pauses; us >= PAUSE; us -= pauses * PAUSE) {
            pauses = MIN(us / PAUSE, LONGEST_PAUSE);
            add_word(recording, (uint32_t)pauses << TIME_BITS | PAUSE, error);
        }
        add_word(recording, place_of(recording, sample->function) << TIME_BITS | (uint32_t)us,
                 error);
    }
    recording->sampled_us = sampled_us;
    recording->end = MAX(recording->end, recording->start + sampled_us * US);
    return count > 0;
}

bool recording_add(Recording *recording, const RunRecord *record, Error *error) {
    if (record->type == RUN_FUNCTION) {
        add_function(recording, record);
    } else if (record->type == RUN_LOST) {
        recording->lost += record->lost;
    } else if (record->type == RUN_EXIT) {
        recording->has_exit = true;
        recording->exit = record->exit;
        recording->end = MAX(recording->start, record->time);
    }
    return record->type != RUN_SAMPLES || add_samples(recording, record, error);
}

bool sample_cursor_refill(SampleCursor *cursor) {
    const Recording *recording = cursor->recording;
    cursor->next = cursor->count = 0;
    while (recording && !cursor->count && cursor->block <= recording->blocks.count) {
        uint32_t stored[SAMPLES_PER_BLOCK];
        bool is_stored = cursor->block < recording->blocks.count;
        if (is_stored && !spool_read(recording->spool, recording->blocks.items[cursor->block],
                                     stored, sizeof stored, cursor->failure))
            return false;
        const uint32_t *words = is_stored ? stored : recording->newest.items;
        size_t count = 0;
        int64_t elapsed = cursor->elapsed;
        for (size_t at = 0; at < (is_stored ? SAMPLES_PER_BLOCK : recording->newest.count); at++) {
            int64_t us = words[at] & PAUSE;
            elapsed += US * (us == PAUSE ? us * (words[at] >> TIME_BITS) : us);
            cursor->samples[count] = (Sample){recording->start + elapsed, words[at] >> TIME_BITS};
            count += us != PAUSE;
        }
        cursor->count = count;
        cursor->elapsed = elapsed;
        cursor->block++;
    }
    return cursor->count > 0;
}
