// Sets one pass beside others of its size, and says where its extra time went.
#pragma once

#include "profile/profile.h"

// An op, or the unlogged time before one, at one place of the pass.
typedef struct {
    int32_t layer;
    const Bin *place;  // NULL for the sum of the rows that are not listed
    const Bin *op;     // NULL for unlogged time
    SampleMix samples; // of that time, or those that show what held the op up
    double ns;
    double usual;
} SlowPassRow;

typedef struct {
    const Structure *structure;
    Pass pass;    // without a segment when the stream has no such pass
    double usual; // NAN with too few other passes
    size_t peers;
    bool peers_are_unlike;   // none is near its size, so their proportions may not hold for it
    ARRAY(SlowPassRow) rows; // most extra time first
    int32_t worst_layer;     // that has over half of the extra time, or NO_LAYER
    double worst_layer_extra;
    Bins *bins;
} SlowPass;

SlowPass slow_pass_new(const Structure *structure, int64_t number);
void slow_pass_free(SlowPass *slow);

// What the pass has besides its first rows.
SlowPassRow slow_pass_rest(const SlowPass *slow, size_t rows);

static inline double slow_pass_row_extra(const SlowPassRow *row) {
    return row->ns - row->usual;
}
