#include "infer/segments.h"

int segments_add_pattern(Segments *segments, const Outline *outline) {
    if (segments->patterns.count == MOST_PATTERNS)
        return NO_PATTERN;
    Outline copy = *outline;
    ARRAY_UNSHARE(copy.slots);
    ARRAY_UNSHARE(copy.stacks);
    ARRAY_UNSHARE(copy.layers);
    ARRAY_PUSH(segments->patterns, (FoundPattern){copy, 0});
    return (int)segments->patterns.count - 1;
}

void segments_begin(Segments *segments, SegmentType type, int pattern) {
    segments->next = (StepSpan){.pattern = (int8_t)pattern, .begins = type};
}

// Equal passes give equal blocks, which are stored once.
static void store_block(Segments *segments) {
    Slice bytes = {(const char *)segments->newest.items, STEP_SPANS_PER_BLOCK * sizeof(StepSpan)};
    uint64_t hash = hash_slice(bytes);
    uint32_t id = interner_add(&segments->hashes, KEY_OF(hash));
    if (id == segments->offsets.count) {
        ARRAY_PUSH(segments->offsets, spool_size(segments->spool));
        spool_append(segments->spool, bytes, segments->failure);
    }
    ARRAY_PUSH(segments->blocks, id);
    segments->newest.count = 0;
}

void segments_add(Segments *segments, uint32_t calls, int32_t slot, int32_t layer) {
    if (!calls)
        return;
    if (segments->newest.count == STEP_SPANS_PER_BLOCK)
        store_block(segments);
    StepSpan *next = &segments->next;
    if (next->begins == SEGMENT_PASS)
        segments->patterns.items[next->pattern].passes++;
    ARRAY_PUSH(segments->newest,
               (StepSpan){calls, slot, (int16_t)layer, next->pattern, next->begins});
    if (next->begins)
        segments->open = next->begins;
    segments->events[segments->open] += calls;
    next->begins = SEGMENT_GOES_ON;
}

void segments_withdraw(Segments *segments, uint64_t calls, Withdrawal withdrawal) {
    segments->withdrawal = withdrawal;
    segments_begin(segments, SEGMENT_UNEXPLAINED, NO_PATTERN);
    for (; calls; calls -= MIN(calls, UINT32_MAX))
        segments_add(segments, (uint32_t)MIN(calls, UINT32_MAX), NO_SLOT, NO_LAYER);
}

size_t segments_read_block(const Segments *segments, size_t block,
                           StepSpan spans[STEP_SPANS_PER_BLOCK]) {
    if (block == segments->blocks.count && segments->newest.count) {
        memcpy(spans, segments->newest.items, segments->newest.count * sizeof *spans);
        return segments->newest.count;
    }
    return block < segments->blocks.count &&
                   spool_read(segments->spool,
                              segments->offsets.items[segments->blocks.items[block]], spans,
                              STEP_SPANS_PER_BLOCK * sizeof *spans, segments->failure)
               ? STEP_SPANS_PER_BLOCK
               : 0;
}

void segments_free(Segments *segments) {
    FOR_EACH (pattern, segments->patterns)
        outline_free(&pattern->outline);
    FREE_ALL(segments->patterns.items, segments->blocks.items, segments->offsets.items);
    interner_free(&segments->hashes);
    free(segments->newest.items);
}
