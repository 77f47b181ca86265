// All that inference yields: nested spans of a stream's events, in order. The outermost are its
// segments: passes of some pattern, set-up, and what is unexplained. Within a pass come its layers,
// and within those their steps. The walk sees no more, so it cannot tell who found them.
#pragma once

#include "base/interner.h"
#include "base/spool.h"
#include "infer/outline.h"

enum { NO_PATTERN = -1, MOST_PATTERNS = 127, STEP_SPANS_PER_BLOCK = 1024 };

typedef enum {
    SEGMENT_GOES_ON,
    SEGMENT_PASS,
    SEGMENT_HEADLESS, // a pass whose start the log lacks
    SEGMENT_UNFINISHED,
    SEGMENT_SETUP,
    SEGMENT_UNEXPLAINED,
} SegmentType;

// The events of one step, with its place in the spans round it.
typedef struct {
    uint32_t calls;
    int32_t slot;
    int16_t layer;
    int8_t pattern;
    uint8_t begins; // SegmentType
} StepSpan;

// Why what was found is not to be believed.
typedef enum {
    NOT_WITHDRAWN,
    WITHDRAWN_WORKERS,    // several processes share the log
    WITHDRAWN_THREADS,    // calls of other threads fall within the spans
    WITHDRAWN_MISFIT,     // most steps fit no pattern
    WITHDRAWN_TOO_LONG,   // nothing repeats within the longest pass that is looked for
    WITHDRAWN_TORN,       // lengths change within a pass
    WITHDRAWN_DEPTHS,     // the same layers come in passes of many depths
    WITHDRAWN_SPANS,      // many lack their beginning or their end
    WITHDRAWN_PROJECTION, // the layers do not add up to the pass
} Withdrawal;

typedef struct {
    Outline outline;
    uint64_t passes;
} FoundPattern;

// A zeroed Segments with its spool and failure set is ready.
typedef struct {
    Spool *spool;
    Error *failure;
    ARRAY(FoundPattern) patterns;
    Interner hashes;
    ARRAY(uint64_t) offsets;                  // in the spool, by id in hashes
    ARRAY(uint32_t) blocks;                   // those ids, in order
    ARRAY(StepSpan) newest;                   // not yet in a block
    StepSpan next;                            // what the next step begins, and its pattern
    uint64_t events[SEGMENT_UNEXPLAINED + 1]; // by the type of their segment
    SegmentType open;
    Withdrawal withdrawal;
} Segments;

// Copies the outline. NO_PATTERN when there are too many.
int segments_add_pattern(Segments *segments, const Outline *outline);

// A segment that gets no calls is none.
void segments_begin(Segments *segments, SegmentType type, int pattern);
void segments_add(Segments *segments, uint32_t calls, int32_t slot, int32_t layer);

// Adds one unexplained segment, in place of any passes.
void segments_withdraw(Segments *segments, uint64_t calls, Withdrawal withdrawal);

// Fills `spans` and returns how many, or 0 past the end and on failure.
size_t segments_read_block(const Segments *segments, size_t block,
                           StepSpan spans[STEP_SPANS_PER_BLOCK]);

static inline bool segments_are_mostly_passes(const Segments *segments) {
    return segments->events[SEGMENT_PASS] > segments->events[SEGMENT_UNEXPLAINED];
}

void segments_free(Segments *segments);
