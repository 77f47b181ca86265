#include "analysis/layers/matcher.h"

#include <sys/param.h>

enum {
    REPEAT_REACH = 8,
    LOST_AFTER = 4, // misses in a row, after which any jump is better than staying
};

static size_t occurrences(const Matcher *matcher, uint32_t token) {
    return token < matcher->token_count
               ? matcher->first_place[token + 1] - matcher->first_place[token]
               : 0;
}

Matcher matcher_new(const Sample *cycle, size_t length, size_t first_step) {
    Matcher matcher = {.length = length, .next = first_step};
    matcher.tokens = alloc_zeroed(length, sizeof *matcher.tokens);
    matcher.places = alloc_zeroed(length, sizeof *matcher.places);
    for (size_t step = 0; step < length; step++) {
        matcher.tokens[step] = cycle[step].token;
        matcher.token_count = MAX(matcher.token_count, (size_t)cycle[step].token + 1);
    }
    matcher.first_place = alloc_zeroed(matcher.token_count + 1, sizeof *matcher.first_place);
    for (size_t step = 0; step < length; step++)
        matcher.first_place[cycle[step].token]++;
    for (size_t token = 1; token <= matcher.token_count; token++)
        matcher.first_place[token] += matcher.first_place[token - 1];
    for (size_t step = length; step-- > 0;)
        matcher.places[--matcher.first_place[cycle[step].token]] = (uint32_t)step;
    for (size_t step = 0; step < length; step++)
        matcher.last_unique =
            occurrences(&matcher, cycle[step].token) == 1 ? step + 1 : matcher.last_unique;
    return matcher;
}

void matcher_free(Matcher *matcher) {
    free(matcher->tokens);
    free(matcher->places);
    free(matcher->first_place);
}

void matcher_restart(Matcher *matcher) {
    matcher->cycle += matcher->cycle_begun;
    matcher->cycle_begun = false;
    matcher->next = matcher->hole_count = 0;
}

static void drop_hole(Matcher *matcher, size_t index) {
    matcher->hole_count--;
    memmove(matcher->holes + index, matcher->holes + index + 1,
            (matcher->hole_count - index) * sizeof *matcher->holes);
}

static bool fill_hole(Matcher *matcher, uint32_t token, size_t *step) {
    for (size_t i = 0; i < matcher->hole_count; i++) {
        *step = matcher->holes[i];
        if (matcher->tokens[*step] == token && matcher->next - *step <= MATCH_REACH) {
            drop_hole(matcher, i);
            matcher->skipped--;
            return true;
        }
    }
    return false;
}

static Match jump(Matcher *matcher, size_t target, size_t *step) {
    matcher->skipped += target - matcher->next;
    for (size_t hole = MAX(matcher->next + MATCH_REACH, target) - MATCH_REACH; hole < target;
         hole++) {
        if (matcher->hole_count == MATCH_REACH)
            drop_hole(matcher, 0);
        matcher->holes[matcher->hole_count++] = (uint32_t)hole;
    }
    *step = target;
    matcher->next = target + 1;
    matcher->misses = 0;
    matcher->cycle_begun = true;
    return MATCH_STEP;
}

static Match wrap(Matcher *matcher, size_t target, size_t *step) {
    matcher->skipped += matcher->cycle_begun ? matcher->length - matcher->next : 0;
    matcher_restart(matcher);
    return jump(matcher, target, step);
}

// The first of the token's places that is not behind `next`.
static const uint32_t *place_ahead(const Matcher *matcher, const uint32_t *low,
                                   const uint32_t *high) {
    while (low < high) {
        const uint32_t *middle = low + (high - low) / 2;
        if (*middle < matcher->next)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

// A cycle that still owes a step of its own, such as a model's head, is not given up lightly:
// extra calls within a pass must not count as another pass.
static bool may_wrap(const Matcher *matcher, size_t target, bool unique) {
    if (matcher->tokens[0] == TOKEN_PASS_MARK)
        return false;
    if (unique && target < MATCH_REACH && matcher->next * 2 > matcher->length + target)
        return true;
    if (matcher->next < matcher->last_unique)
        return matcher->misses >= LOST_AFTER * (unique ? 1 : matcher->length);
    return matcher->length - matcher->next + target <= MATCH_REACH || unique ||
           matcher->misses >= LOST_AFTER;
}

Match matcher_search(Matcher *matcher, uint32_t token, size_t *step) {
    size_t count = occurrences(matcher, token);
    if (!count)
        return MATCH_NONE;
    if (token == matcher->tokens[0] &&
        (matcher->next == matcher->length || token == TOKEN_PASS_MARK))
        return wrap(matcher, 0, step);
    if (fill_hole(matcher, token, step))
        return MATCH_STEP;

    const uint32_t *first = matcher->places + matcher->first_place[token];
    const uint32_t *ahead = place_ahead(matcher, first, first + count);
    bool in_cycle = ahead < first + count;
    size_t distance = in_cycle ? *ahead - matcher->next : matcher->length - matcher->next + *first;
    bool swapped = in_cycle && distance == 1;
    if (ahead > first && matcher->cycle_begun && !token_is_mark(token) && !swapped &&
        matcher->next - ahead[-1] <= MIN(distance, REPEAT_REACH)) {
        *step = ahead[-1];
        return MATCH_REPEAT;
    }
    if (in_cycle && (distance <= MATCH_REACH || count == 1 || token_is_mark(token) ||
                     matcher->misses >= LOST_AFTER))
        return jump(matcher, *ahead, step);
    if (!in_cycle && may_wrap(matcher, *first, count == 1))
        return wrap(matcher, *first, step);
    matcher->misses++;
    return MATCH_NONE;
}
