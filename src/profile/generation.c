#include "profile/generation.h"

#include <sys/param.h>

#include "base/stats.h"

// A decode step needs a prompt, so any other pass just before one has read it.
void generation_add(Generation *generation, const Pass *pass, Purpose purpose) {
    const Pass *previous = &generation->previous;
    Purpose before = generation->previous_purpose;
    bool follows = previous->thread == pass->thread && previous->phase != PHASE_PARTIAL;
    bool goes_on = before == PURPOSE_PREFILL || before == PURPOSE_DECODE;
    bool is_first =
        purpose == PURPOSE_PREFILL || (purpose == PURPOSE_DECODE && follows && !goes_on);
    const Pass *opening =
        purpose == PURPOSE_DECODE || (follows && before == PURPOSE_ENCODER) ? previous : pass;
    if (is_first && pass->phase != PHASE_PARTIAL) {
        sketch_add(&generation->first_token[opening->measured],
                   MAX(0, pass->end - opening->end + opening->wall));
    } else if (purpose == PURPOSE_DECODE && follows && pass->measured) {
        sketch_add(&generation->step, MAX(0, pass->end - previous->end));
        if (pass->batch >= 1)
            sketch_add(&generation->batch, (int64_t)fmin(pass->batch, INT32_MAX));
    }
    generation->previous = *pass;
    generation->previous_purpose = purpose;
}

void generation_free(Generation *generation) {
    Sketch *own[] = {&generation->first_token[false], &generation->first_token[true],
                     &generation->step, &generation->batch};
    for (size_t i = 0; i < COUNT_OF(own); i++)
        sketch_free(own[i]);
}

double generation_first_token(const Generation *generation) {
    return generation->step.count
               ? sketch_median(&generation->first_token[!generation_is_cold(generation)])
               : NAN;
}

double generation_tokens_per_second(const Generation *generation) {
    return ratio(NS_PER_S, sketch_median(&generation->step));
}
