// What shapes say about steps. Repetition finds the structure; this says which of its levels is a
// layer, and where within a repeating unit the layer begins.
#pragma once

#include "infer/repeats.h"

typedef struct {
    bool attention;
    bool feed_forward;
    bool layer_norm;
    bool convolution;
    bool forward;
    bool gradient;
} BlockTraits;

BlockTraits anatomy_traits(StepView view);

static inline bool is_transformer_block(BlockTraits traits) {
    return traits.attention || traits.feed_forward || traits.layer_norm;
}

// Fused, or one of its two products.
bool anatomy_attends(const Step *step);

// Steps of a feed-forward block. `first` is its gate or router, and equals `up` if it has neither.
typedef struct {
    bool found;
    size_t first;
    size_t up;
} FeedForward;

// The block whose last step is `last`.
FeedForward anatomy_feed_forward(StepView view, size_t last);

// Whether a transformer's layer could end just before step `next`.
bool anatomy_layer_ends(StepView view, size_t next);

// The first step of the repeat's first whole layer. With `cut`, its start says nothing.
size_t anatomy_layer_start(StepView view, const Repeat *repeat, bool cut);

// Whether a unit that repeats is a layer of a model with these traits, not just a part of one.
bool anatomy_is_layer(StepView unit, BlockTraits model);

// The convolution that reads the model's input, or view.count: it widens the fewest channels,
// which no other step makes.
size_t anatomy_stem(StepView view);

// Whether each product's input is as wide as some product's output, so that it could feed itself.
bool anatomy_is_closed(StepView view);

// Whether it is too slight to be all that a log shows of a layer.
bool anatomy_is_trivial(const Step *step);
