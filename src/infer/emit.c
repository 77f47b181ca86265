#include "infer/emit.h"

enum { MANY_TOKENS, ONE_TOKEN };

void emit_unplaced(Segments *segments, StepView steps) {
    FOR_EACH (step, steps)
        segments_add(segments, step->calls, NO_SLOT, NO_LAYER);
}

static int pattern_of(Segments *segments, Plan *plan, StepView pass, bool complete) {
    bool told = basis_knows_passes(plan->outline.basis) && plan->outline.purpose == PURPOSE_ANY;
    // A part of a pass goes with the plan's usual passes.
    StepView steps = complete ? pass : steps_view(&plan->steps);
    bool one_token =
        told && (plan_has_one_token(plan, steps) || (!complete && plan->patterns[ONE_TOKEN] >= 0));
    int32_t *pattern = &plan->patterns[one_token ? ONE_TOKEN : MANY_TOKENS];
    if (*pattern < 0)
        *pattern = segments_add_pattern(segments, &plan->outline);
    return *pattern;
}

// A step that the plan lacks is in a layer only if its neighbours on both sides are.
static int32_t layer_of_extra(const Fit *fit, size_t at, int32_t layer_before) {
    while (at < fit->length && fit->matches[at] == NO_STEP)
        at++;
    return at < fit->length && fit->plan->placements[fit->matches[at]].layer == layer_before
               ? layer_before
               : NO_LAYER;
}

void emit_pass(Segments *segments, SegmentType type, Fit fit, const Step *steps, size_t first_step,
               bool after_setup) {
    size_t at = 0;
    uint32_t loose = 0;
    if (after_setup) {
        while (fit.matches && fit.matches[at] == NO_STEP)
            at++;
        emit_unplaced(segments, (StepView){steps, at});
        loose = steps[at].loose;
        segments_add(segments, loose, NO_SLOT, NO_LAYER);
    }
    segments_begin(
        segments, type,
        pattern_of(segments, fit.plan, (StepView){steps, fit.length}, type == SEGMENT_PASS));
    for (Placement place = {NO_SLOT, NO_LAYER}; at < fit.length; at++, loose = 0) {
        if (!fit.matches)
            place = fit.plan->placements[first_step + at];
        else if (fit.matches[at] != NO_STEP)
            place = fit.plan->placements[fit.matches[at]];
        else
            place = (Placement){NO_SLOT, layer_of_extra(&fit, at, place.layer)};
        segments_add(segments, steps[at].calls - loose, place.slot, place.layer);
    }
}

void emit_decoder(Segments *segments, int one, int many) {
    FoundPattern *patterns = segments->patterns.items;
    if (one == NO_PATTERN || (many != NO_PATTERN && patterns[many].passes > patterns[one].passes))
        return;
    patterns[one].outline.purpose = PURPOSE_DECODE;
    if (many != NO_PATTERN)
        patterns[many].outline.purpose = PURPOSE_PREFILL;
}

void emit_purposes(Segments *segments, const Plans *plans) {
    FOR_EACH (plan, *plans)
        emit_decoder(segments, plan->patterns[ONE_TOKEN], plan->patterns[MANY_TOKENS]);
}
