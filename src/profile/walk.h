// The one walk over a stream's events. It cuts each thread's time into slices, and settles what
// each belongs to: its pass, layer and module, its op or sampled function, and whether it is idle
// time or comes after warm-up.
#pragma once

#include "infer/segments.h"
#include "trace/trace.h"

typedef enum {
    PHASE_SETUP,
    PHASE_UNEXPLAINED,
    PHASE_PARTIAL, // the log begins or ends within it, or the program was stopped
    PHASE_WARM_UP,
    PHASE_PREFILL,
    PHASE_STEADY, // in a decoder, the decode steps
    PHASE_IDLE,   // between passes
    PHASE_EXIT,
    PHASE_COUNT,
} Phase;

// How a pattern's passes follow each other.
typedef struct {
    uint64_t warm_passes;  // at the start of the first run; later runs have one, if this has any
    int64_t longest_pause; // before a pass, that is still all its own
    int64_t usual_pause;   // its own part of a longer one. The rest is idle time
    bool is_prelude;       // it is over before the real work begins, so it does not end warm-up
} Pacing;

// All that a walk needs.
typedef struct {
    const Trace *trace;
    const Stream *stream;
    Segments segments;
    Pacing *pacing;      // by pattern
    uint64_t spans_from; // spans up to this line do not count
    uint64_t strays;     // first events, from imports and the like, which are set-up
    ARRAY(bool)
    was_stopped; // by segment: the program was stopped within it, so its times do not count
    bool work_is_in_passes; // so only a pass can end warm-up
    bool unexplained_is_steady;
    int64_t unlogged_work[2]; // its first and last time, where only samples show any; else zeros
} Route;

// A sample of a slice. Within a call, only those are listed that show it held up, or that show
// who ran a module's op.
typedef struct {
    uint32_t function : 24;
    uint32_t weight : WEIGHT_BITS;
    uint32_t in_call : 1;
} SampleMark;

typedef struct {
    uint64_t count;
    uint64_t weight;
} SampleSum;

// A pass, or a stretch of time outside the passes.
typedef struct {
    uint64_t index;       // 0 for time without events, which can interrupt another segment
    const Thread *thread; // of the slices that are being visited, whose times are on its timeline
    Phase phase;
    int pattern;         // NO_PATTERN outside the passes
    int64_t pass;        // its number in the stream, or -1
    int64_t first_layer; // where passes are unknown, layers count through the stream; else 0
    bool first_of_run;
    bool after_warm_up;
    bool
        measured; // a whole pass after its pattern's warm-up, which counts in the pattern's figures
    bool steady; // the program's recurring work: such a pass but for a prefill, or calls in no pass
    SampleSum samples;       // that the walk has passed so far, listed or not
    const SampleMark *marks; // those of the slices that are being visited, in their order
    size_t mark_count;
} Segment;

typedef enum {
    SLICE_CALL,  // a gap, and the call that ends it
    SLICE_BEGIN, // a gap up to the beginning of a span
    SLICE_END,
    SLICE_GAP,
    SLICE_SAMPLE, // these two are only types of bins
    SLICE_SAMPLE_IN_CALL,
} SliceType;

// Gaps and busy times add up to the threads' elapsed time.
typedef struct {
    int64_t start;    // of its call, or else the end of its gap
    int64_t duration; // as logged
    int64_t busy;     // the part of that which no earlier call covers
    int64_t gap;      // negative where its call covers an earlier gap
    uint64_t line;
    uint32_t id;        // of its op
    uint32_t span;      // the innermost one that it is in, or NO_SPAN
    uint32_t next_span; // that begins at the end of its gap, or NO_SPAN
    int32_t slot;
    int16_t layer;
    uint16_t marks;
    uint8_t type; // SliceType
    bool stamped;
    bool opens; // it is the first of its step
    bool leads; // it has its segment's first timestamp, so its gap holds the pause before that
} TimeSlice;

// Receives slices of one segment. Returns false to end the walk.
typedef bool SliceVisitor(void *context, const Segment *segment, const TimeSlice *slices,
                          size_t count);

typedef enum { WITHOUT_SAMPLES, WITH_SAMPLES } Sampling;

void walk(const Route *route, Sampling sampling, SliceVisitor *visitor, void *context);

// The same to the end, with samples. In a long log, a second thread cuts the slices while the
// visitor takes them.
void walk_ahead(const Route *route, SliceVisitor *visitor, void *context);

static inline bool route_has_spans(const Route *route) {
    return route->stream->has_spans && !route->segments.withdrawal;
}

// A slice's layer within its pass, or -1.
static inline int64_t slice_layer(const Segment *segment, const TimeSlice *slice) {
    return slice->layer == NO_LAYER || segment->first_layer < 0
               ? -1
               : segment->first_layer + slice->layer;
}
