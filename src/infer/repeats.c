// Every unit has some context of 1, 2, 4, ... steps that comes only once in it. So for each such
// length, the distance at which a context recurs is a period to try: n log n in all.
#include "infer/repeats.h"

#include "base/interner.h"

// The shortest unit in which two products can swap.
enum { SWAP_REACH = 4 };

typedef struct {
    StepView view;
    size_t offset;
    uint32_t *sums;      // of the signatures before each step
    uint64_t *contexts;  // a hash of the steps from each one on
    uint32_t *distances; // to where its context comes next, or 0
    uint32_t *tried;     // the same for shorter contexts
    uint32_t *reached;   // by period: how far it has been followed
    uint32_t *table;     // the place of each context's nearest occurrence, plus one
    size_t table_size;
    Repeats *repeats;
} Search;

// Returns how many distinct contexts there are.
static size_t link_contexts(Search *search, size_t count) {
    size_t distinct = 0;
    memset(search->table, 0, search->table_size * sizeof *search->table);
    for (size_t at = count; at-- > 0;) {
        uint64_t context = search->contexts[at];
        size_t slot = (context >> 20) & (search->table_size - 1);
        while (search->table[slot] && search->contexts[search->table[slot] - 1] != context)
            slot = (slot + 1) & (search->table_size - 1);
        search->tried[at] = search->distances[at];
        search->distances[at] = search->table[slot] ? search->table[slot] - 1 - (uint32_t)at : 0;
        distinct += !search->table[slot];
        search->table[slot] = (uint32_t)at + 1;
    }
    return distinct;
}

// How many steps from `at` in `direction` are as they are a period away.
static size_t agreement(const Search *search, size_t at, ptrdiff_t period, ptrdiff_t direction,
                        size_t most) {
    const Step *step = search->view.items + at;
    size_t agreed = 0;
    while (agreed < most && step->type != STEP_BARRIER) {
        bool same = step->signature == step[period].signature;
        bool swapped = !same && agreed + 1 < most && labs(period) >= SWAP_REACH &&
                       steps_swapped(step, step + period, direction);
        if (!same && !swapped)
            break;
        agreed += swapped ? 2 : 1;
        if (agreed < most)
            step += direction * (swapped ? 2 : 1);
    }
    return agreed;
}

// Between the returns of an op that comes once per unit, the others may come in any order.
static void follow_period(Search *search, size_t anchor, bool any_order) {
    size_t period = search->distances[anchor];
    uint32_t unit = search->sums[anchor + period] - search->sums[anchor];
    size_t end = anchor + period;
    while (any_order && search->distances[end] == period &&
           search->sums[end + period] - search->sums[end] == unit)
        end += period;
    end += agreement(search, end, -(ptrdiff_t)period, 1, search->view.count - end);
    size_t start =
        anchor - (anchor ? agreement(search, anchor - 1, (ptrdiff_t)period, -1, anchor) : 0);
    search->reached[period] = (uint32_t)(end - period);
    if (end - start >= 2 * period)
        ARRAY_PUSH(*search->repeats,
                   (Repeat){search->offset + start, search->offset + end, period, unit});
}

static void search_levels(Search *search) {
    size_t count = search->view.count;
    size_t distinct_before = 0;
    for (size_t length = 1; 2 * length <= count; length *= 2) {
        size_t anchors = count - length + 1;
        size_t distinct = link_contexts(search, anchors);
        memset(search->reached, 0, count * sizeof *search->reached);
        for (size_t at = 0; at < anchors; at++) {
            uint32_t period = search->distances[at];
            if (period && period <= count / 2 && period != search->tried[at] &&
                at >= search->reached[period])
                follow_period(search, at, length == 1);
        }
        if (distinct == distinct_before || distinct == anchors)
            break;
        distinct_before = distinct;
        for (size_t at = 0; at + length < anchors; at++)
            search->contexts[at] =
                hash_combine(search->contexts[at], search->contexts[at + length]);
    }
}

void repeats_find(StepView view, size_t first, size_t end, Repeats *repeats) {
    size_t count = end - first;
    Search search = {view_part(view, first, count), first, .table_size = 4, .repeats = repeats};
    while (search.table_size < 2 * count)
        search.table_size *= 2;
    AUTO_FREE uint32_t *memory = alloc_zeroed(4 * count + 1 + search.table_size, sizeof *memory);
    search.distances = memory;
    search.tried = memory + count;
    search.reached = memory + 2 * count;
    search.sums = memory + 3 * count;
    search.table = memory + 4 * count + 1;
    search.contexts = alloc_zeroed(count, sizeof *search.contexts);
    for (size_t at = 0; at < count; at++) {
        const Step *step = &search.view.items[at];
        search.contexts[at] = hash_combine(step->signature, step->type == STEP_BARRIER ? at : 0);
        search.sums[at + 1] =
            search.sums[at] +
            (step->type == STEP_BARRIER ? (uint32_t)search.contexts[at] : step->signature);
    }
    search_levels(&search);
    free(search.contexts);
}

static int by_unit(const void *left, const void *right) {
    const Repeat *a = left;
    const Repeat *b = right;
    return a->period != b->period ? ORDER(a->period, b->period)
           : a->unit != b->unit   ? ORDER(a->unit, b->unit)
           : a->start != b->start ? ORDER(a->start, b->start)
                                  : ORDER(b->end, a->end);
}

void repeats_sort(Repeats *repeats) {
    ARRAY_SORT(*repeats, by_unit);
    size_t kept = 0;
    for (size_t i = 0; i < repeats->count; i++) {
        Repeat repeat = repeats->items[i];
        Repeat *last = kept ? &repeats->items[kept - 1] : NULL;
        if (last && last->unit == repeat.unit && repeat.start + repeat.period <= last->end)
            last->end = MAX(repeat.end, last->end);
        else
            repeats->items[kept++] = repeat;
    }
    repeats->count = kept;
}
