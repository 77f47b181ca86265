// Follows a stream of tokens round a cycle of steps, in constant time per token. It tolerates
// steps that are missing, repeated or out of order, and finds its place again at rare tokens.
#pragma once

#include "analysis/layers/tokens.h"

enum { MATCH_REACH = 32 };

typedef enum {
    MATCH_NONE,
    MATCH_STEP,
    MATCH_REPEAT, // one more call of a step just taken
} Match;

typedef struct {
    uint32_t *tokens; // by step
    size_t length;
    uint32_t *places;      // the steps, ordered by token
    uint32_t *first_place; // by token, into `places`
    size_t token_count;
    size_t last_unique; // one past the last step whose token no other has

    size_t next; // the step expected; `length` at the end of a cycle
    uint64_t cycle;
    bool cycle_begun;
    uint32_t holes[MATCH_REACH]; // steps passed over that may yet come
    size_t hole_count;
    size_t misses;    // tokens in a row that fitted nowhere
    uint64_t skipped; // steps that never came
} Matcher;

Matcher matcher_new(const Sample *cycle, size_t length, size_t first_step);
void matcher_free(Matcher *matcher);

// Makes the next token that fits begin a new cycle.
void matcher_restart(Matcher *matcher);

Match matcher_search(Matcher *matcher, uint32_t token, size_t *step);

static inline Match matcher_take(Matcher *matcher, uint32_t token, size_t *step) {
    if (matcher->next == matcher->length || matcher->tokens[matcher->next] != token)
        return matcher_search(matcher, token, step);
    *step = matcher->next++;
    matcher->misses = 0;
    matcher->cycle_begun = true;
    return MATCH_STEP;
}
