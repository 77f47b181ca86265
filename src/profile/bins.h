// The sums of a walk's slices, as finely as any table needs them. Every table is a group-by on
// these.
#pragma once

#include "infer/signatures.h"
#include "profile/walk.h"

typedef struct Structure Structure;

// Times are ns. Elapsed time divides in two ways: into busy time and gaps, and, once the samples
// have said what fills the gaps, into busy, sampled and unknown time.
typedef struct {
    uint64_t calls;
    int64_t logged; // above the busy time where calls overlap
    int64_t busy;
    int64_t gap;
    uint32_t spans; // that ended
    uint32_t samples;
    uint64_t weight; // of those
    double sampled;
    double unknown;
} Cost;

static inline double cost_elapsed(Cost cost) {
    return (double)(cost.busy + cost.gap);
}
// What its samples stand for by themselves, where there is no gap for them to divide.
static inline double cost_of_samples(Cost cost) {
    return (double)cost.weight * SAMPLE_PERIOD_NS;
}
static inline double cost_attributed(Cost cost) {
    return (double)cost.busy + cost.sampled + cost.unknown;
}

// All segments of one process that count alike; of one thread, if the options ask for that.
typedef struct {
    const Structure *structure; // NULL where the calls were not walked
    Segment segment;            // the first
    uint32_t index;
    uint64_t segments;
    SampleSum samples; // within calls too
} Part;

// The unlogged time before a bin's calls.
typedef struct {
    int64_t total;
    int64_t longest;
    uint64_t line;   // of the call after the longest
    const Op *after; // the op before it
    bool is_spread;  // calls without timestamps lie within it
} GapsBefore;

// One op, function or gap at one place of one part.
typedef struct {
    Cost cost;
    Sketch durations;
    const Op *op; // or NULL
    GapsBefore gaps;
    bool takes_post_ops;
    uint8_t type;             // SliceType
    uint8_t wall_class;       // WallClass or OpClass
    uint8_t purpose;          // ReorderPurpose
    uint32_t index;           // among the stream's bins
    const Function *function; // or NULL
    const Part *part;
    const Span *span;      // the first that it had, or NULL
    const Span *next_span; // likewise, which begins at the end of its gap
    int32_t slot;
    int32_t layer; // of its first slice
    Spot first_seen;
    int64_t first_ns;
    Tally fusable; // calls of an activation straight after a product that could have applied it
    const Op *producer; // that product
} Bin;

typedef ARRAY(const Bin *) BinSet;

// The time that a bin's samples show, between calls or within them.
static inline double bin_sampled(const Bin *bin) {
    return bin->type == SLICE_SAMPLE_IN_CALL ? cost_of_samples(bin->cost) : bin->cost.sampled;
}

typedef struct RecentBin RecentBin;

// A zeroed Bins with its first fields set is ready.
typedef struct {
    const Structure *structure;
    const uint64_t *passes; // optional: only these segments count, each as a part, and layers and
                            // spans are told apart, not only their kinds
    size_t pass_count;

    BinSet all;
    ARRAY(Part *) parts;
    Interner ids;
    Interner part_ids;
    RecentBin *recent; // in front of `ids`, while a walk lasts
    uint64_t part_key;
    uint32_t part; // that the key stands for
    uint64_t segment;
    SampleSum samples;
    const Bin *previous_call;
    bool previous_stamped;
    int64_t gap_since_call;
    const Op *producer; // the latest product, while only its own result has been worked on
} Bins;

// A SliceVisitor for Bins.
bool bins_add(void *context, const Segment *segment, const TimeSlice *slices, size_t count);

// After the walk: divides the gaps among the functions that were sampled in them.
void bins_finish(Bins *bins);

// The bins of a few passes, each a part of its own. The caller frees them, and then the result.
Bins *bins_of_passes(const Structure *structure, const uint64_t *segments, size_t count);

// The bin of a slice that an earlier walk has added.
const Bin *bins_find(Bins *bins, const Segment *segment, const TimeSlice *slice);

// An op's class, where attention's tiles count as attention.
static inline OpClass signature_class(const OpSignature *signatures, const Op *op) {
    return signatures[op->id].is_tile ? CLASS_ATTENTION : op->op_class;
}

void bins_free(Bins *bins);
