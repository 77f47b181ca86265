#include "trace/recording.h"

#include <sys/param.h>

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
    free(recording->blocks.items);
    free(recording->newest.items);
    free(recording);
}

static Function *function_at(Recording *recording, uint32_t id) {
    while (recording->functions.count <= id)
        ARRAY_PUSH(recording->functions, (Function){.kind.wall_class = WALL_UNKNOWN});
    return &recording->functions.items[id];
}

static void add_function(Recording *recording, const RunRecord *record) {
    Text name = {0};
    function_describe(record->function, &name);
    if (!recording->classifier)
        recording->classifier = classifier_new();
    *function_at(recording, record->id) =
        (Function){record->function.mode, classifier_judge(recording->classifier, record->function),
                   interner_printable(recording->strings, text_slice(&name)),
                   record->function.library.length
                       ? interner_printable(recording->strings, record->function.library)
                       : NULL};
    text_free(&name);
}

static void add_samples(Recording *recording, const RunRecord *record, Error *error) {
    Samples *newest = &recording->newest;
    size_t first = newest->count;
    run_samples_take(record, newest);
    for (size_t i = first; i < newest->count; i++) {
        function_at(recording, newest->items[i].function);
        newest->items[i].time = recording->end = MAX(recording->end, newest->items[i].time);
    }
    if (newest->count < SAMPLES_PER_BLOCK)
        return;
    ARRAY_PUSH(recording->blocks, spool_size(recording->spool));
    spool_append(recording->spool,
                 (Slice){(const char *)newest->items, SAMPLES_PER_BLOCK * sizeof(Sample)}, error);
    newest->count -= SAMPLES_PER_BLOCK;
    memmove(newest->items, newest->items + SAMPLES_PER_BLOCK, newest->count * sizeof(Sample));
}

_Static_assert((int)MOST_SAMPLES_IN_RECORD <= (int)SAMPLES_PER_BLOCK,
               "a record fills one block at most");

void recording_add(Recording *recording, const RunRecord *record, Error *error) {
    if (record->type == RUN_FUNCTION) {
        add_function(recording, record);
    } else if (record->type == RUN_SAMPLES) {
        add_samples(recording, record, error);
    } else if (record->type == RUN_LOST) {
        recording->lost += record->lost;
    } else if (record->type == RUN_EXIT) {
        recording->has_exit = true;
        recording->exit = record->exit;
        recording->end = MAX(recording->start, record->time);
    }
}

bool sample_cursor_refill(SampleCursor *cursor) {
    const Recording *recording = cursor->recording;
    if (!recording)
        return false;
    size_t block = cursor->block++;
    cursor->next = cursor->count = 0;
    if (block == recording->blocks.count && recording->newest.count) {
        cursor->count = recording->newest.count;
        memcpy(cursor->samples, recording->newest.items, cursor->count * sizeof(Sample));
    } else if (block < recording->blocks.count &&
               spool_read(recording->spool, recording->blocks.items[block], cursor->samples,
                          sizeof cursor->samples, cursor->failure)) {
        cursor->count = SAMPLES_PER_BLOCK;
    }
    return cursor->count > 0;
}
