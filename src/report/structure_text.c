#include "report/structure_text.h"

#include "base/stats.h"

enum { STACKS_SPELLED_OUT = 4, SLOW_LAYERS_NAMED = 5 };

const char *basis_name(Basis basis) {
    static const char *const names[] = {
        NULL,          NULL,   "repetition", "weight addresses", "sequence lengths",
        "single pass", "hint", "markers"};
    return names[basis];
}

static void describe_phases(const Structure *structure, Text *text) {
    size_t kinds = 0;
    for (Phase phase = PHASE_WARM_UP; phase < PHASE_COUNT; phase++)
        kinds += structure->phase_counts[phase] > 0;
    const char *separator = " (";
    for (Phase phase = PHASE_WARM_UP; kinds > 1 && phase < PHASE_COUNT; phase++) {
        if (!structure->phase_counts[phase])
            continue;
        text_printf(text, "%s%llu %s", separator,
                    (unsigned long long)structure->phase_counts[phase],
                    phase_name(structure, phase));
        separator = ", ";
    }
    text_add(text, kinds > 1 ? ")" : "");
}

void describe_structure(const Structure *structure, Text *text) {
    const Plan *plan = &structure->plan;
    const char *verb = structure->has_gaps ? "takes" : "logs";
    Label layer = duration_label(sketch_median(&structure->layer_wall));
    Label stacks =
        plan->stacks.count > 1 ? label_printf(" in %zu stacks", plan->stacks.count) : (Label){""};
    if (plan->basis == BASIS_NONE) {
        text_add(text, "No pass repeats in this log");
        text_printf(text, "%s.",
                    plan->layer_count
                        ? label_printf("; it has %s%s",
                                       count_label((double)plan->layer_count, "layer").text,
                                       stacks.text)
                              .text
                        : "");
    } else if (plan->basis == BASIS_LAYERS_ONLY) {
        text_printf(
            text, "%s; each %s %s. This log cannot tell how many make a pass.",
            count_label((double)structure->layers_seen, plan->transformer ? "layer" : "equal block")
                .text,
            verb, layer.text);
    } else {
        text_add(text, count_label(structure_passes(structure), "pass").text);
        describe_phases(structure, text);
        if (plan->layer_count)
            text_printf(text, " of %s%s", count_label((double)plan->layer_count, "layer").text,
                        stacks.text);
        else
            text_printf(
                text, " of %s, with no repeated block",
                count_label((double)plan->steps.count - (plan->basis == BASIS_MARKERS), "op").text);
        Label pass = duration_label(sketch_median(&structure->pass_wall));
        if (plan->stacks.count == 1 && structure->pass_wall.count)
            text_printf(text, "; a layer %s %s and a pass %s", verb, layer.text, pass.text);
        else if (structure->pass_wall.count)
            text_printf(text, "; a pass %s %s", verb, pass.text);
        text_add(text, ".");
    }
}

void describe_projection(const Structure *structure, Text *text) {
    const Stacks *stacks = &structure->plan.stacks;
    double projected = structure_projected_pass(structure);
    double measured = sketch_median(&structure->pass_wall);
    if (!plan_knows_passes(&structure->plan) || isnan(projected))
        return;
    double outside = sketch_median(&structure->outside_layers);
    for (size_t i = 0; stacks->count <= STACKS_SPELLED_OUT && i < stacks->count; i++)
        text_printf(text, "%zu x %s + ", stacks->items[i].repeats,
                    duration_label(sketch_median(&structure->stacks[i].wall)).text);
    if (stacks->count > STACKS_SPELLED_OUT)
        text_printf(text, "%s in the stacks + ", duration_label(projected - outside).text);
    text_printf(text, "%s outside the layers = %s, against %s measured per pass (%+.1f%%).",
                duration_label(outside).text, duration_label(projected).text,
                duration_label(measured).text,
                100 * or_zero(ratio(projected - measured, measured)));
}

static void add_line(Text *text, bool holds, const char *line) {
    if (holds) {
        text_separate(text, "\n");
        text_add(text, line);
    }
}

void describe_basis(const Structure *structure, Text *text) {
    const Plan *plan = &structure->plan;
    add_line(text, plan->basis == BASIS_LAYERS_ONLY,
             "Nothing in the log stands between passes. Give the depth with --layers N or --config "
             "config.json, or name a line that the program prints with --pass-marker.");
    add_line(text, plan->basis == BASIS_ADDRESSES,
             "Passes are told apart by MKL's weight addresses, which recur once per pass.");
    add_line(text, plan->basis == BASIS_LENGTHS,
             "Passes are inferred from changes of sequence length. If each length was run several "
             "times, give the real depth with --layers N.");
    add_line(text, plan->hint_conflicts,
             "The log shows another depth than the one given. Check --layers or --config.");
    add_line(text, plan->start_guessed,
             "The log lacks its beginning, so where a pass starts is a guess.");
    add_line(text, structure->phase_counts[PHASE_PARTIAL],
             plan_knows_passes(plan)
                 ? "The log begins or ends within a pass. That pass is not counted."
                 : "The log begins or ends within a layer. That layer is not counted.");
    add_line(text, structure->rows_vary,
             "Sizes differ from pass to pass, so the medians mix them.");
    add_line(text, !structure->has_gaps && plan->steps.count,
             "Without timestamps, these times are those of the logged calls alone.");
    const Stream *stream = structure->stream;
    add_line(text,
             structure->has_gaps && plan->steps.count &&
                 stream->timeline.stamped_calls < stream->logged.calls,
             "Calls without timestamps, such as MKL's, are placed by order; a gap before one shows "
             "at the next call.");
    add_line(text, structure->setup.calls,
             label_printf("Before the first %s: %s of set-up, %s.",
                          plan_knows_passes(plan) ? "pass" : "layer",
                          count_label((double)structure->setup.calls, "call").text,
                          duration_label((double)structure->setup.ns).text)
                 .text);
    add_line(text, structure->unplanned_calls,
             label_printf("%s within the passes fit no place in the pattern.",
                          count_label((double)structure->unplanned_calls, "call").text)
                 .text);
}

void describe_stragglers(const Trace *trace, const Structure *structure, Text *text) {
    const Plan *plan = &structure->plan;
    size_t named = 0;
    for (size_t s = 0; s < plan->stacks.count; s++) {
        const Stack *stack = &plan->stacks.items[s];
        for (size_t layer = stack->first_layer; layer < stack->first_layer + stack->repeats;
             layer++) {
            double slowdown = structure_layer_slowdown(structure, stack, layer);
            add_line(
                text, slowdown > 0 && named++ < SLOW_LAYERS_NAMED,
                label_printf("Layer %zu takes %s, %.1f times its siblings.", layer,
                             duration_label(sketch_median(&structure->layers[layer].wall)).text,
                             slowdown)
                    .text);
        }
    }
    for (const Pass *pass = structure->slowest;
         pass < structure->slowest + SLOW_PASSES_KEPT && pass->calls; pass++) {
        double slowdown = structure_pass_slowdown(structure, pass);
        if (slowdown == 0)
            continue;
        text_separate(text, "\n");
        text_printf(text, "%s %lld, at %s, takes %s, %.1f times the median.",
                    plan_knows_passes(plan) ? "Pass" : "Layer",
                    (long long)(pass->cycle - (plan->first_step != 0)),
                    trace_where(trace, (Spot){structure->stream->file, pass->first_line}).text,
                    duration_label((double)pass->wall).text, slowdown);
    }
}
