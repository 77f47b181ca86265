// A step of a model: one op with the reorders that serve it, or a burst of calls that is one op.
#pragma once

#include <sys/param.h>

#include "base/array.h"
#include "infer/rules.h"
#include "parse/op.h"

typedef enum {
    STEP_OP,
    STEP_ATTENTION, // fused attention's tiles; its op is the first score product
    STEP_EXPERTS,   // the feed-forward blocks that a router chose; its op is their first product
    STEP_LAYER_MARK,
    STEP_LAYER_END, // only spans give ends. The calls of a span's mark or end come after it
    STEP_PASS_MARK,
    STEP_PASS_END,
    STEP_BARRIER, // the run or the log ends. Its calls are reorders that serve nothing
} StepType;

typedef struct {
    const Op *op; // NULL for a mark or a barrier
    uint32_t signature;
    uint32_t calls;
    uint32_t loose; // how many of its first calls are reorders of something else than its inputs
    union {
        uint32_t keys; // attention: the length of its keys, less the full blocks
        uint32_t span; // of a mark or an end
    };
    uint16_t weights;  // as in TimedRecord
    uint8_t type;      // StepType
    bool applied : 1;  // an activation on the result of the product before it
    bool cut : 1;      // an end that the log lacks
    bool mistimed : 1; // a mark or an end with an impossible time
} Step;

typedef ARRAY(Step) Steps;

typedef struct {
    const Step *items;
    size_t count;
} StepView;

static inline StepView steps_view(const Steps *steps) {
    return (StepView){steps->items, steps->count};
}
static inline StepView view_part(StepView view, size_t first, size_t count) {
    return (StepView){ARRAY_FROM(view, first), count};
}
static inline StepView view_after(StepView view, size_t skipped) {
    return view_part(view, skipped, view.count - skipped);
}

// Equal for the same steps in any order.
static inline uint32_t view_sum(StepView view) {
    uint32_t sum = 0;
    for (size_t i = 0; i < view.count; i++)
        sum += view.items[i].signature;
    return sum;
}

// How many steps the two begin with alike.
static inline size_t view_common(StepView a, StepView b) {
    size_t most = MIN(a.count, b.count);
    size_t same = 0;
    while (same < most && a.items[same].signature == b.items[same].signature)
        same++;
    return same;
}

static inline bool step_bounds_pass(const Step *step) {
    return step->type == STEP_PASS_MARK || step->type == STEP_PASS_END ||
           step->type == STEP_BARRIER;
}

static inline OpClass step_class(const Step *step) {
    return step->type == STEP_ATTENTION ? CLASS_ATTENTION
           : step->op                   ? step->op->op_class
                                        : CLASS_COUNT;
}

// NULL unless it is one Linear layer.
static inline const Problem *step_linear(const Step *step) {
    return step->type == STEP_OP && op_is_linear(step->op) ? &step->op->problem : NULL;
}

static inline bool step_is_product(const Step *step) {
    return class_is_product(step_class(step));
}

// Whether the two steps from `a` on are those from `b` on in the other order. Parallel branches run
// in either, so such products count as the same. `direction` is 1 or -1.
static inline bool steps_swapped(const Step *a, const Step *b, ptrdiff_t direction) {
    return a->signature == b[direction].signature && a[direction].signature == b->signature &&
           step_is_product(a) && step_class(a) == step_class(a + direction);
}

// Whether `down` narrows what `up` widened, or the reverse. Gate and up can be one product.
static inline bool linear_feeds(const Problem *up, const Problem *down) {
    return up && down && up->k == down->n && (up->n == down->k || up->n == 2 * down->k);
}
