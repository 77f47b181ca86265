#include "infer/emit.h"
#include "infer/finders.h"

static bool ends_pass(const Step *step) {
    return step->type == STEP_PASS_MARK || step->type == STEP_BARRIER;
}

// The steps from the next one up to a mark, or more than LONGEST_PASS of them.
static StepView peek_pass(StepReader *reader) {
    size_t length = 1;
    for (StepView ahead = step_reader_peek(reader, 2);;
         ahead = step_reader_peek(reader, 2 * length)) {
        while (length < ahead.count && !ends_pass(&ahead.items[length]))
            length++;
        if (length < ahead.count || length > LONGEST_PASS || ahead.count < 2)
            return view_part(ahead, 0, ahead.count ? length : 0);
    }
}

typedef struct {
    Segments *segments;
    Plans plans;
    Aligner aligner;
    int formless; // the pattern of passes that are too long or too varied for a plan
} Marking;

static void take_pass(Marking *marking, const Step *mark, StepView pass) {
    Fit fit = {0};
    bool plannable = pass.count && pass.count < LONGEST_PASS;
    if (plannable)
        fit = aligner_fit(&marking->aligner, &marking->plans, pass, TOLERATE_FEW, true);
    if (plannable && !fit.plan && marking->plans.count + 1 < MOST_PLANS) {
        ARRAY_PUSH(marking->plans, plan_new(pass, layers_find(pass), BASIS_MARKERS));
        fit = (Fit){&marking->plans.items[marking->plans.count - 1], pass.count, 0, NULL};
    }
    if (fit.plan) {
        emit_pass(marking->segments, SEGMENT_PASS, fit, pass.items, 0, false);
    } else {
        if (marking->formless == NO_PATTERN)
            marking->formless =
                segments_add_pattern(marking->segments, &(Outline){.basis = BASIS_MARKERS});
        segments_begin(marking->segments, SEGMENT_PASS, marking->formless);
        emit_unplaced(marking->segments, pass);
    }
    // A mark has calls after it only when the pass is nothing but reorders.
    segments_add(marking->segments, mark->calls - mark->loose, NO_SLOT, NO_LAYER);
}

void find_marked_passes(StepReader *reader, Segments *segments) {
    Marking marking = {.segments = segments, .formless = NO_PATTERN};
    segments_begin(segments, SEGMENT_SETUP, NO_PATTERN);
    for (StepView steps; (steps = peek_pass(reader)).count; step_reader_take(reader, steps.count)) {
        const Step *first = steps.items;
        if (ends_pass(first))
            segments_add(segments, first->loose, NO_SLOT, NO_LAYER);
        if (first->type == STEP_BARRIER)
            segments_begin(segments, SEGMENT_SETUP, NO_PATTERN);
        if (first->type == STEP_PASS_MARK)
            take_pass(&marking, first, view_after(steps, 1));
        else
            emit_unplaced(segments, view_after(steps, ends_pass(first)));
    }
    emit_purposes(segments, &marking.plans);
    aligner_free(&marking.aligner);
    plans_free(&marking.plans);
}
