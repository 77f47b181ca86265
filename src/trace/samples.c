#include "trace/samples.h"

#include <sys/param.h>

// A word is a function and the microseconds since the sample before. Three values of those are
// escapes: the word then counts pauses of PAUSE microseconds, or has the next one's count or
// weight.
enum {
    US = 1000,
    TIME_BITS = 12,
    PAUSE = (1 << TIME_BITS) - 3,
    REPEAT,
    WEIGHT,
    LONGEST_PAUSE = MOST_FUNCTIONS - 1
};

_Static_assert(MOST_FUNCTIONS <= 1 << (32 - TIME_BITS) && MOST_SAMPLES_IN_RECORD < MOST_FUNCTIONS,
               "a word has room for a function or a count");

static inline void add_word(SampleList *list, int64_t value, int64_t us, Error *error) {
    ARRAY_PUSH(list->newest, (uint32_t)(value << TIME_BITS | us));
    if (list->newest.count < SAMPLE_WORDS_PER_BLOCK)
        return;
    ARRAY_PUSH(list->blocks, spool_size(list->spool));
    spool_append(
        list->spool,
        (Slice){(const char *)list->newest.items, SAMPLE_WORDS_PER_BLOCK * sizeof(uint32_t)},
        error);
    list->newest.count = 0;
}

void sample_list_add(SampleList *list, const Sample *samples, size_t count, Error *error) {
    if (count && sample_list_is_empty(list))
        list->first = MAX(list->origin, samples->time);
    for (const Sample *sample = samples; sample < samples + count; sample++) {
        int64_t us = MAX(0, (sample->time - list->origin) / US - list->last_us);
        list->last_us += us + (int64_t)(sample->count - 1) * (SAMPLE_PERIOD_NS / US);
        for (int64_t pauses; us >= PAUSE; us -= pauses * PAUSE) {
            pauses = MIN(us / PAUSE, LONGEST_PAUSE);
            add_word(list, pauses, PAUSE, error);
        }
        if (sample->count > 1)
            add_word(list, sample->count, REPEAT, error);
        if (sample->weight > 1)
            add_word(list, sample->weight, WEIGHT, error);
        add_word(list, sample->function, us, error);
    }
}

void sample_list_free(SampleList *list) {
    FREE_ALL(list->blocks.items, list->newest.items);
}

static bool read_block(SampleCursor *cursor) {
    const SampleList *list = cursor->list;
    cursor->next_word = cursor->word_count = 0;
    if (list && cursor->block < list->blocks.count) {
        if (spool_read(list->spool, list->blocks.items[cursor->block], cursor->words,
                       sizeof cursor->words, cursor->failure))
            cursor->word_count = SAMPLE_WORDS_PER_BLOCK;
    } else if (list && cursor->block == list->blocks.count && list->newest.count) {
        cursor->word_count = list->newest.count;
        memcpy(cursor->words, list->newest.items, list->newest.count * sizeof *cursor->words);
    }
    cursor->block += cursor->word_count > 0;
    return cursor->word_count > 0;
}

bool sample_cursor_refill(SampleCursor *cursor) {
    uint32_t count = 1;
    uint32_t weight = 1;
    while (cursor->next_word < cursor->word_count || read_block(cursor)) {
        uint32_t word = cursor->words[cursor->next_word++];
        uint32_t value = word >> TIME_BITS;
        int64_t us = word % (1 << TIME_BITS);
        if (us < PAUSE) {
            cursor->ahead =
                (Sample){cursor->list->origin + cursor->elapsed + us * US, value, count, weight};
            cursor->elapsed += us * US + (int64_t)(count - 1) * SAMPLE_PERIOD_NS;
            return true;
        }
        count = us == REPEAT ? value : count;
        weight = us == WEIGHT ? value : weight;
        cursor->elapsed += us == PAUSE ? us * US * value : 0;
    }
    return false;
}
