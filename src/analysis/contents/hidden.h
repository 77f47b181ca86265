// The matmuls that a transformer must have run although its log has none of them, rebuilt from the
// shapes that it does have. All of this is inference, and is shown as such.
#pragma once

#include "analysis/contents/contents.h"
#include "analysis/usage.h"
#include "model/models.h"

enum { MOST_HIDDEN = 9 };

typedef struct {
    const char *role;
    const Op *op;
    size_t gap; // its place in Hidden.gaps, if there are any
} HiddenMatmul;

// Unlogged time within a layer, where some of the matmuls must have run.
typedef struct {
    size_t slot; // that it comes before
    const Op *before;
    double ns; // median
    double flops;
} HiddenGap;

typedef struct {
    HiddenMatmul matmuls[MOST_HIDDEN];
    size_t count; // 0 when nothing is hidden, or the shapes do not say what
    HiddenGap gaps[MOST_HIDDEN];
    size_t gap_count;

    const Op *source; // whose shape gave the sizes
    double batch;
    double tokens;
    double width;
    double feed_forward;
    bool width_assumed;        // as a quarter of the feed-forward size
    bool feed_forward_assumed; // as four times the width
    bool sequence_assumed;     // all rows are taken for one sequence
    bool sizes_vary;           // the figures are those of the most frequent size
    double flops_per_layer;
    Catalog catalog;
} Hidden;

// `config` may be NULL.
Hidden hidden_new(const Profile *profile, const Usage *usage, const Contents *contents,
                  const ModelConfig *config);
void hidden_free(Hidden *hidden);

// The GFLOP/s at which the matmuls would fill the gaps, or NAN.
double hidden_implied_rate(const Hidden *hidden);

typedef struct {
    Estimate matmuls[MOST_HIDDEN];
    double gaps[MOST_HIDDEN]; // the predicted ns of the matmuls in each; without gaps, of all in
                              // the first
} HiddenPrediction;

HiddenPrediction hidden_predict(const Hidden *hidden, const Machine *machine);

// Appends the roles of the matmuls in one gap: "Q, K, V".
void hidden_describe_gap(const Hidden *hidden, size_t gap, Text *roles);
