// Sets one pass beside others of its size, and says where its extra time went.
#pragma once

#include "analysis/wall/gaps.h"

// An op, or the unlogged time before one, at one place of the pass.
typedef struct {
    int32_t layer;
    Label place; // "layers.2.mlp", "before Q"
    Label cause; // the op, or what the samples show
    bool logged;
    double ns;
    double usual;
} ExcessRow;

typedef struct {
    const Structure *structure;
    Pass pass;    // without a segment when the stream has no such pass
    double usual; // NAN with too few other passes
    size_t peers;
    ARRAY(ExcessRow) rows; // most extra time first
    int32_t worst_layer;   // that has over half of the extra time, or NO_LAYER
    double worst_layer_extra;
} Excess;

Excess excess_new(const Profile *profile, const Structure *structure, int64_t number);
void excess_free(Excess *excess);

static inline double excess_row_extra(const ExcessRow *row) {
    return row->ns - row->usual;
}
