#include "analysis/layers/period.h"

#include <sys/param.h>

#include "analysis/layers/anatomy.h"
#include "analysis/layers/matcher.h"

enum {
    CANDIDATES_TRIED = 12,
    ANCHORS_IN_STACKS = 4,
    MOST_PER_CYCLE = 512,
    SEGMENTS_COMPARED = 4096,
    WORST_FIT_PERCENT = 40,
};

// A token cuts the samples into segments. One that recurs with the cycle gives equal segments.
typedef struct {
    const Samples *samples;
    Sample *reversed;
    uint64_t *sums; // of token hashes, before each sample
    Matcher index;  // the samples' positions by token
} Search;

typedef struct {
    size_t start;
    size_t length;
    size_t covered;
    bool anchor_is_unique;
    uint64_t contents;
} Candidate;

typedef ARRAY(Candidate) Candidates;

typedef struct {
    const uint32_t *at;
    size_t count;
} Anchor;

static Anchor anchor_of(const Search *search, size_t token) {
    const uint32_t *first = search->index.first_place;
    return (Anchor){search->index.places + first[token], first[token + 1] - first[token]};
}

static uint64_t segment(const Search *search, Anchor anchor, size_t index, size_t stride) {
    return search->sums[anchor.at[index + stride]] - search->sums[anchor.at[index]];
}

// Proposes the most usual stretch from one occurrence of the anchor to the `stride`th after it.
static void propose(const Search *search, Anchor anchor, size_t stride, Candidates *candidates) {
    size_t chosen = 0;
    size_t lead = 0;
    for (size_t i = 0; i + stride < anchor.count; i += stride) {
        if (lead == 0)
            chosen = i;
        lead += segment(search, anchor, i, stride) == segment(search, anchor, chosen, stride)
                    ? 1
                    : (size_t)-1;
    }
    Candidate candidate = {.length = anchor.at[chosen + stride] - anchor.at[chosen],
                           .anchor_is_unique = stride == 1,
                           .contents = segment(search, anchor, chosen, stride)};
    size_t equal = 0;
    for (size_t i = 0; i + stride < anchor.count; i += stride) {
        // The second of them is typical: the first is often a prefill or a warm-up.
        if (segment(search, anchor, i, stride) == candidate.contents && equal++ < 2)
            candidate.start = anchor.at[i];
    }
    candidate.covered = MIN((equal + 1) * candidate.length, search->samples->count);
    if (candidate.length <= LONGEST_CYCLE && 2 * candidate.length <= search->samples->count)
        ARRAY_PUSH(*candidates, candidate);
}

// How many times the anchor occurs in a cycle: the shift at which its segments agree best.
static size_t best_stride(const Search *search, Anchor anchor) {
    size_t segments = MIN(anchor.count - 1, (size_t)SEGMENTS_COMPARED);
    size_t best = 1;
    double best_rate = 0;
    for (size_t stride = 1; stride <= MIN(anchor.count / 2, (size_t)MOST_PER_CYCLE) &&
                            stride < segments && best_rate < 1;
         stride++) {
        size_t equal = 0;
        for (size_t i = 0; i + stride < segments; i++)
            equal += segment(search, anchor, i, 1) == segment(search, anchor, i + stride, 1);
        double rate = (double)equal / (double)(segments - stride);
        if (1 - rate < (1 - best_rate) / 2) {
            best = stride;
            best_rate = rate;
        }
    }
    return best;
}

static int by_rarity(const void *left, const void *right) {
    const Anchor *a = left;
    const Anchor *b = right;
    return a->count != b->count ? ORDER(a->count, b->count) : ORDER(*a->at, *b->at);
}

static int by_coverage(const void *left, const void *right) {
    const Candidate *a = left;
    const Candidate *b = right;
    return a->covered != b->covered ? ORDER(b->covered, a->covered) : ORDER(a->start, b->start);
}

static int by_length(const void *left, const void *right) {
    const Candidate *a = left;
    const Candidate *b = right;
    return a->length != b->length ? ORDER(a->length, b->length) : by_coverage(a, b);
}

// Of the rotations of one cycle, that from an op with no twin, such as a head, cuts no stack.
static void add_distinct(Candidates *list, const Candidate *candidate) {
    for (size_t i = 0; i < list->count; i++) {
        if (list->items[i].contents != candidate->contents)
            continue;
        if (candidate->anchor_is_unique && !list->items[i].anchor_is_unique) {
            list->items[i].start = candidate->start;
            list->items[i].anchor_is_unique = true;
        }
        return;
    }
    if (list->count < CANDIDATES_TRIED)
        ARRAY_PUSH(*list, *candidate);
}

static Candidates shortlist(const Search *search) {
    ARRAY(Anchor) anchors = {0};
    for (size_t token = 0; token < search->index.token_count; token++) {
        Anchor anchor = anchor_of(search, token);
        if (anchor.count > 1 &&
            (size_t)(anchor.at[anchor.count - 1] - anchor.at[0]) * 4 >= search->samples->count)
            ARRAY_PUSH(anchors, anchor);
    }
    ARRAY_SORT(anchors, by_rarity);
    Candidates all = {0};
    for (size_t i = 0, strided = 0; i < anchors.count; i++) {
        propose(search, anchors.items[i], 1, &all);
        bool new_count = i == 0 || anchors.items[i].count != anchors.items[i - 1].count;
        size_t stride =
            new_count && strided++ < ANCHORS_IN_STACKS ? best_stride(search, anchors.items[i]) : 1;
        if (stride > 1)
            propose(search, anchors.items[i], stride, &all);
    }
    ARRAY_SORT(all, by_coverage);
    Candidates best = {0};
    for (size_t i = 0; i < all.count; i++)
        add_distinct(&best, &all.items[i]);
    ARRAY_SORT(best, by_length);
    free(anchors.items);
    free(all.items);
    return best;
}

// Follows samples[from...] round a cycle, and returns the step expected after them.
static size_t follow(const Sample *cycle, const Sample *samples, size_t count, Period *period) {
    Matcher matcher = matcher_new(cycle, period->length, 0);
    for (size_t i = 0; i < count; i++) {
        size_t step = 0;
        period->mismatches += matcher_take(&matcher, samples[i].token, &step) != MATCH_STEP;
    }
    period->mismatches += matcher.skipped;
    period->steps_taken += matcher.cycle * period->length + matcher.next;
    size_t next = matcher.next % period->length;
    matcher_free(&matcher);
    return next;
}

// Works outwards from the candidate, so that an odd first pass cannot put the rest out of step.
static Period assess(const Search *search, const Candidate *candidate) {
    const Sample *samples = search->samples->items;
    size_t count = search->samples->count;
    Period period = {.start = candidate->start, .length = candidate->length};
    period.end_step =
        follow(samples + period.start, samples + period.start, count - period.start, &period);
    const Sample *before = search->reversed + (count - period.start);
    period.first_step =
        (period.length - follow(before - period.length, before, period.start, &period)) %
        period.length;
    return period;
}

static bool fits(const Search *search, const Period *period) {
    return period->length && period->mismatches * 100 <= search->samples->count * WORST_FIT_PERCENT;
}

// A longer cycle must explain much more, or explain an op that the shorter one has no place for,
// as a pass does the head that its layer leaves over.
static bool is_better(const Search *search, const Period *period, const Period *best) {
    const Sample *samples = search->samples->items;
    bool new_op = period->steps_taken >= 3 * period->length;
    for (size_t i = 0; new_op && i < best->length; i++)
        new_op = samples[best->start + i].token != samples[period->start].token;
    return period->mismatches * (new_op ? 1 : 2) < best->mismatches;
}

static Period choose(const Search *search, const Candidates *candidates) {
    Period best = {0};
    uint64_t best_contents = 0;
    for (const Candidate *candidate = candidates->items;
         candidate < candidates->items + candidates->count; candidate++) {
        if (best.length && candidate->contents == best_contents * (candidate->length / best.length))
            continue;
        Period period = assess(search, candidate);
        if (period.steps_taken < 2 * period.length || !fits(search, &period) ||
            (best.length && !is_better(search, &period, &best)))
            continue;
        // What repeats a whole model is a request or an epoch.
        if (best.length && period.length >= 2 * best.length &&
            anatomy_is_whole_model(search->samples->items + best.start, best.length))
            break;
        best = period;
        best_contents = candidate->contents;
    }
    return best;
}

// The program says where passes begin, so any stretch between two marks will do.
static Period marked_period(const Search *search) {
    Anchor marks = anchor_of(search, TOKEN_PASS_MARK);
    Candidates candidates = {0};
    if (marks.count > 1)
        propose(search, marks, 1, &candidates);
    size_t last = marks.at[marks.count - 1];
    Period period = {.start = last,
                     .length = MIN(search->samples->count - last, (size_t)LONGEST_CYCLE)};
    if (candidates.count)
        period = (Period){.start = candidates.items[0].start, .length = candidates.items[0].length};
    free(candidates.items);
    return period;
}

Period period_find(const Samples *samples) {
    size_t count = samples->count;
    Search search = {samples, alloc_zeroed(count, sizeof(Sample)),
                     alloc_zeroed(count + 1, sizeof(uint64_t)),
                     matcher_new(samples->items, count, 0)};
    for (size_t i = 0; i < count; i++) {
        search.reversed[count - 1 - i] = samples->items[i];
        search.sums[i + 1] = search.sums[i] + token_hash(samples->items[i].token);
    }
    Period period;
    if (search.index.token_count > TOKEN_PASS_MARK && anchor_of(&search, TOKEN_PASS_MARK).count) {
        period = marked_period(&search);
    } else {
        Candidates candidates = shortlist(&search);
        period = candidates.count ? choose(&search, &candidates) : (Period){0};
        free(candidates.items);
    }
    matcher_free(&search.index);
    free(search.reversed);
    free(search.sums);
    return period;
}
