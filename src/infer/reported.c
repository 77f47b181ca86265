// Passes that the program itself reports, with spans or markers. Only what is within them is
// inferred.
#include "infer/emit.h"
#include "infer/finders.h"

// The passes that make one pattern. Its plan is that of the first.
typedef struct {
    int32_t module;
    size_t layers;
    bool one_token;
    int pattern;
    Plan plan;
} Kind;

typedef struct {
    const Spans *spans;
    Segments *segments;
    ARRAY(Kind) kinds; // of named passes
    Plans plans;       // of those that a marker begins
    int formless;      // the pattern of such passes that are too long or too varied for a plan
    Aligner aligner;
    bool few_mistimed; // so a pass without a possible time can be spared
} Spanning;

// The steps up to the next beginning or end of a pass, or more than LONGEST_PASS of them.
static StepView peek_part(StepReader *reader, const Step **next) {
    size_t length = 1;
    for (StepView ahead = step_reader_peek(reader, 2);;
         ahead = step_reader_peek(reader, 2 * length)) {
        while (length < ahead.count && length <= LONGEST_PASS &&
               !step_bounds_pass(&ahead.items[length]))
            length++;
        *next = length < ahead.count ? &ahead.items[length] : NULL;
        if (*next || ahead.count < 2)
            return view_part(ahead, 0, ahead.count ? length : 0);
    }
}

static const Span *span_of(const Spanning *spanning, const Step *mark) {
    return &spanning->spans->all.items[mark->span];
}

// Layers are of one kind if they have the same steps, and are the same module.
static Plan spanned_plan(const Spanning *spanning, StepView pass) {
    Layers layers = {0};
    for (size_t at = 0, first = 0; at < pass.count; at++) {
        if (pass.items[at].type == STEP_LAYER_MARK)
            first = at;
        else if (pass.items[at].type == STEP_LAYER_END)
            ARRAY_PUSH(layers,
                       (Layer){first, at - first,
                               signature_of(view_sum(view_part(pass, first, at - first)),
                                            (uint64_t)span_of(spanning, &pass.items[at])->module)});
    }
    Plan plan = plan_new(pass, layers, BASIS_SPANS);
    FOR_EACH (stack, plan.outline.stacks) {
        const Step *end = &pass.items[layer_end(&plan.layers.items[stack->first_layer])];
        stack->name = spans_module_of(spanning->spans, span_of(spanning, end))->label;
    }
    return plan;
}

static bool has_one_token(Spanning *spanning, const Span *begin, StepView pass, size_t layers) {
    if (!isnan(begin->length))
        return begin->length == 1;
    FOR_EACH (kind, spanning->kinds) {
        if (kind->module == begin->module && kind->layers == layers)
            return plan_has_one_token(&kind->plan, pass);
    }
    AUTO(plan_free) Plan plan = spanned_plan(spanning, pass);
    return plan_has_one_token(&plan, pass);
}

// NULL when there are too many patterns. A pass that is cut goes with the latest of its name.
static Kind *kind_of(Spanning *spanning, const Span *begin, StepView pass, bool whole) {
    size_t layers = 0;
    FOR_EACH (step, pass)
        layers += step->type == STEP_LAYER_END;
    bool one_token = has_one_token(spanning, begin, pass, layers);
    for (size_t i = spanning->kinds.count; i-- > 0;) {
        Kind *kind = &spanning->kinds.items[i];
        if (kind->module == begin->module &&
            (whole ? kind->layers == layers && kind->one_token == one_token
                   : kind->layers >= layers))
            return kind;
    }
    if (spanning->kinds.count == MOST_PATTERNS)
        return NULL;
    Plan plan = spanned_plan(spanning, pass);
    plan.outline.name = spans_module_of(spanning->spans, begin)->label;
    ARRAY_PUSH(spanning->kinds,
               (Kind){begin->module, layers, one_token,
                      segments_add_pattern(spanning->segments, &plan.outline), plan});
    return &spanning->kinds.items[spanning->kinds.count - 1];
}

// The plan gives a step its slot, where it fits. Its layer is always the span's.
static void place_steps(Spanning *spanning, Kind *kind, StepView pass) {
    Fit fit = {0};
    if (pass.count && kind->plan.steps.count)
        fit =
            aligner_fit(&spanning->aligner, &(Plans){&kind->plan, 1, 1}, pass, TOLERATE_MANY, true);
    int32_t layer = NO_LAYER;
    int32_t layers = 0;
    for (size_t at = 0; at < pass.count; at++) {
        const Step *step = &pass.items[at];
        layer = step->type == STEP_LAYER_MARK  ? layers++
                : step->type == STEP_LAYER_END ? NO_LAYER
                                               : layer;
        int32_t match = !fit.plan ? NO_STEP : fit.matches ? fit.matches[at] : (int32_t)at;
        bool placed = match != NO_STEP && kind->plan.placements[match].layer == layer;
        segments_add(spanning->segments, step->calls,
                     placed ? kind->plan.placements[match].slot : NO_SLOT, layer);
    }
}

// `part` begins with the pass's mark. A pass that is too long for a plan has no layers.
static void take_named_pass(Spanning *spanning, StepView part, const Step *next) {
    bool fits = next->type == STEP_PASS_END;
    bool whole = !(fits && next->cut) && !((spanning->few_mistimed || part.count == 1) &&
                                           (part.items->mistimed || next->mistimed));
    StepView pass = view_after(part, 1);
    Kind *kind = kind_of(spanning, span_of(spanning, part.items),
                         fits ? pass : view_part(pass, 0, 0), whole);
    segments_begin(spanning->segments,
                   !kind   ? SEGMENT_UNEXPLAINED
                   : whole ? SEGMENT_PASS
                           : SEGMENT_UNFINISHED,
                   kind ? kind->pattern : NO_PATTERN);
    segments_add(spanning->segments, part.items->calls - part.items->loose, NO_SLOT, NO_LAYER);
    if (kind && fits)
        place_steps(spanning, kind, pass);
    else
        emit_unplaced(spanning->segments, pass);
}

// Without a name, a pass goes with those that have its steps.
static void take_marked_pass(Spanning *spanning, StepView part) {
    StepView pass = view_after(part, 1);
    Plans *plans = &spanning->plans;
    Fit fit = {0};
    bool plannable = pass.count && pass.count < LONGEST_PASS;
    if (plannable)
        fit = aligner_fit(&spanning->aligner, plans, pass, TOLERATE_FEW, true);
    if (plannable && !fit.plan && plans->count + 1 < MOST_PLANS) {
        ARRAY_PUSH(*plans, plan_new(pass, layers_find(pass), BASIS_MARKERS));
        fit = (Fit){&plans->items[plans->count - 1], pass.count, 0, NULL};
    }
    if (fit.plan) {
        emit_pass(spanning->segments, SEGMENT_PASS, fit, pass.items, 0, false);
    } else {
        if (spanning->formless == NO_PATTERN)
            spanning->formless =
                segments_add_pattern(spanning->segments, &(Outline){.basis = BASIS_MARKERS});
        segments_begin(spanning->segments, SEGMENT_PASS, spanning->formless);
        emit_unplaced(spanning->segments, pass);
    }
    // A mark has calls after it only when the pass is nothing but reorders.
    segments_add(spanning->segments, part.items->calls - part.items->loose, NO_SLOT, NO_LAYER);
}

static void name_purposes(const Spanning *spanning) {
    FOR_EACH (one, spanning->kinds) {
        int many = NO_PATTERN;
        Outline *outline = &spanning->segments->patterns.items[one->pattern].outline;
        if (!one->one_token && strcasestr(outline->name, "encoder"))
            outline->purpose = PURPOSE_ENCODER;
        FOR_EACH (other, spanning->kinds) {
            if (!other->one_token && other->module == one->module && other->layers == one->layers)
                many = other->pattern;
        }
        if (one->one_token)
            emit_decoder(spanning->segments, one->pattern, many);
    }
}

void find_reported_passes(StepReader *reader, const Stream *stream, const Spans *spans,
                          Segments *segments) {
    Spanning spanning = {.spans = spans,
                         .segments = segments,
                         .formless = NO_PATTERN,
                         .few_mistimed = stream->mistimed * 4 <= stream->span_events};
    const Step *next = NULL;
    for (StepView part; (part = peek_part(reader, &next)).count;
         step_reader_take(reader, part.count)) {
        const Step *first = part.items;
        if (first->type == STEP_PASS_END)
            segments_begin(segments, SEGMENT_UNEXPLAINED, NO_PATTERN);
        if (first->type != STEP_PASS_MARK && first->type != STEP_BARRIER) {
            emit_unplaced(segments, part);
            continue;
        }
        segments_add(segments, first->loose, NO_SLOT, NO_LAYER);
        if (first->type == STEP_BARRIER) {
            segments_begin(segments, SEGMENT_SETUP, NO_PATTERN);
            emit_unplaced(segments, view_after(part, 1));
        } else if (first->span == PASS_MARKER_SPAN) {
            take_marked_pass(&spanning, part);
        } else if (next) {
            take_named_pass(&spanning, part, next);
        }
    }
    emit_purposes(segments, &spanning.plans);
    plans_free(&spanning.plans);
    name_purposes(&spanning);
    FOR_EACH (kind, spanning.kinds)
        plan_free(&kind->plan);
    free(spanning.kinds.items);
    aligner_free(&spanning.aligner);
}
