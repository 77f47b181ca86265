// What a user of a language model waits for: the first token of a request, and each one after it.
#pragma once

#include "profile/pass.h"

// A zeroed Generation is ready.
typedef struct {
    Sketch first_token[2]; // of requests that began with warm-up, and of the others
    Sketch step;           // from one token to the next, with the work between the passes
    Sketch batch;          // of those steps, where it is known

    Pass previous;
    Purpose previous_purpose;
} Generation;

// Takes the passes of all patterns, in order.
void generation_add(Generation *generation, const Pass *pass, Purpose purpose);
void generation_free(Generation *generation);

// Medians, or NAN. Warm-up counts only where there is nothing else.
double generation_first_token(const Generation *generation);
double generation_tokens_per_second(const Generation *generation); // of one sequence

static inline bool generation_is_cold(const Generation *generation) {
    return !generation->first_token[true].count;
}
