#include "trace/recording.h"

#include <sys/param.h>

enum { US = 1000 };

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
    FOR_EACH_POINTER (thread, recording->threads) {
        sample_list_free(&thread->samples);
        free(thread);
    }
    FOR_EACH_POINTER (list, recording->reduced) {
        sample_list_free(list);
        free(list);
    }
    interner_free(&recording->thread_ids);
    FREE_ALL(recording->threads.items, recording->reduced.items, recording->stops.items, recording);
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

const SampledThread *recording_find_thread(const Recording *recording, ThreadId id) {
    uint32_t index = interner_find(&recording->thread_ids, KEY_OF(id));
    return index == NOT_INTERNED ? NULL : recording->threads.items[index];
}

static bool add_samples(Recording *recording, const RunRecord *record, Error *error) {
    Sample samples[MOST_ITEMS_IN_RECORD];
    size_t count = run_samples_take(record, samples);
    if (!count)
        return false;
    uint32_t index = interner_add(&recording->thread_ids, KEY_OF(record->thread));
    if (index == recording->threads.count) {
        SampledThread thread = {record->thread, {recording->spool, .origin = recording->start}};
        ARRAY_PUSH(recording->threads, alloc_copy(&thread, 1, sizeof thread));
    }
    for (Sample *sample = samples; sample < samples + count; sample++) {
        sample->function = place_of(recording, sample->function);
        recording->most_weight = MAX(recording->most_weight, sample->weight);
    }
    SampleList *list = &recording->threads.items[index]->samples;
    sample_list_add(list, samples, count, error);
    recording->end = MAX(recording->end, recording->start + list->last_us * US);
    return true;
}

bool recording_add(Recording *recording, const RunRecord *record, Error *error) {
    if (record->type == RUN_FUNCTION) {
        add_function(recording, record);
    } else if (record->type == RUN_LOST) {
        recording->lost += record->lost;
    } else if (record->type == RUN_DROPPED) {
        recording->dropped += record->lost;
    } else if (record->type == RUN_STOP) {
        ARRAY_PUSH(recording->stops, (Stop){record->time, record->until});
    } else if (record->type == RUN_EXIT) {
        recording->has_exit = !record->exit.goes_on;
        recording->exit = record->exit;
        recording->end = MAX(recording->start, record->time);
    }
    return record->type != RUN_SAMPLES || add_samples(recording, record, error);
}
