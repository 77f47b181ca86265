#include "report/structure_text.h"

#include <sys/param.h>

#include "base/stats.h"
#include "infer/plan.h"
#include "report/workers.h"

enum { STACKS_SPELLED_OUT = 4, SLOW_LAYERS_NAMED = 3 };

static const double NOTABLE_PAUSE = 0.25;

#define RECORD_IT "A new recording with dnnlens run tells them apart."
#define NAME_A_MARKER "name a line that the program prints before each pass with --pass-marker."

const char *basis_name(Basis basis) {
    static const char *const names[] = {[BASIS_REPETITION] = "repetition",
                                        [BASIS_ADDRESSES] = "weight addresses",
                                        [BASIS_LENGTHS] = "sequence lengths",
                                        [BASIS_SINGLE] = "single pass",
                                        [BASIS_HINT] = "hint",
                                        [BASIS_MARKERS] = "markers",
                                        [BASIS_SPANS] = "spans"};
    return names[basis];
}

const char *withdrawal_reason(Withdrawal withdrawal) {
    static const char *const reasons[] = {
        [WITHDRAWN_WORKERS] =
            "the calls of several threads or processes are interleaved, and it does "
            "not say which made a call. " RECORD_IT
            " Lines with a rank before them can be separated with --split",
        [WITHDRAWN_THREADS] =
            "calls begin before the spans that they end in, so several threads "
            "ran the model at once, and the log does not say which made a call. " RECORD_IT,
        [WITHDRAWN_MISFIT] =
            "most calls fit no pattern. If several workers share the log, separate "
            "them with --split; if not, " NAME_A_MARKER,
        [WITHDRAWN_TOO_LONG] =
            "nothing repeats within 32768 ops, the longest pass that is looked for. "
            "If there are passes, " NAME_A_MARKER,
        [WITHDRAWN_TORN] =
            "at the depth that was given or inferred, sizes would change in the middle "
            "of a pass. Check --layers, or " NAME_A_MARKER,
        [WITHDRAWN_DEPTHS] =
            "the same layer comes in runs of several depths, as from two models. To "
            "tell them apart, " NAME_A_MARKER,
        [WITHDRAWN_SPANS] =
            "many spans lack their beginning or their end, as when several threads or processes "
            "report them. " RECORD_IT,
        [WITHDRAWN_PROJECTION] =
            "the layers that were found do not add up to their pass, because of "
            "stalls or a wrong pattern. To settle it, " NAME_A_MARKER,
    };
    _Static_assert(LONGEST_PASS == 32768, "a reason names the limit");
    return reasons[withdrawal];
}

static void describe_phases(const Structure *structure, Text *text) {
    static const Phase whole[] = {PHASE_WARM_UP, PHASE_PREFILL, PHASE_STEADY};
    size_t kinds = 0;
    for (size_t i = 0; i < COUNT_OF(whole); i++)
        kinds += structure->phase_counts[whole[i]] > 0;
    const char *separator = " (";
    for (size_t i = 0; kinds > 1 && i < COUNT_OF(whole); i++) {
        if (!structure->phase_counts[whole[i]])
            continue;
        text_printf(text, "%s%llu %s", separator,
                    (unsigned long long)structure->phase_counts[whole[i]],
                    phase_name(structure, NO_PATTERN, whole[i]));
        separator = ", ";
    }
    text_add(text, kinds > 1 ? ")" : "");
}

// The layers of the stacks that share this one's name, or 0 if an earlier stack has it too.
static size_t layers_named_alike(const Outline *outline, const Stack *stack) {
    size_t layers = 0;
    FOR_EACH (other, outline->stacks) {
        if (other < stack && stack->name && other->name == stack->name)
            return 0;
        layers += other == stack || (stack->name && other->name == stack->name) ? other->layers : 0;
    }
    return layers;
}

// Stacks of different kinds are not added up: "2 stacks with 3 and 4 layers", "7 layers named
// convs.* and 12 named blocks.*".
static void describe_depth(const Outline *outline, Text *text) {
    size_t kinds = 0;
    size_t fewest = SIZE_MAX;
    size_t most = 0;
    FOR_EACH (stack, outline->stacks) {
        size_t layers = layers_named_alike(outline, stack);
        kinds += layers > 0;
        fewest = layers ? MIN(fewest, layers) : fewest;
        most = MAX(most, layers);
    }
    if (kinds == 1 || kinds > STACKS_SPELLED_OUT ||
        (fewest == most && !outline->stacks.items->name)) {
        text_printf(text, "%s%s%s", kinds > 1 ? FORMATTED("%zu stacks with ", kinds) : "",
                    fewest < most ? FORMATTED("%zu to ", fewest) : "", COUNTED(most, "layer"));
        text_add(text, kinds > 1 ? " each" : "");
        return;
    }
    text_add(text, outline->stacks.items->name ? "" : FORMATTED("%zu stacks with ", kinds));
    size_t named = 0;
    FOR_EACH (stack, outline->stacks) {
        size_t layers = layers_named_alike(outline, stack);
        if (!layers)
            continue;
        named++;
        text_printf(text, "%s%zu%s%s",
                    named == 1       ? ""
                    : named == kinds ? " and "
                                     : ", ",
                    layers,
                    !stack->name  ? ""
                    : named > 1   ? " named "
                    : layers == 1 ? " layer named "
                                  : " layers named ",
                    stack->name ? stack->name : "");
    }
    text_add(text, outline->stacks.items->name ? "" : " layers");
}

// Prefill and decode are one model, which one sentence can describe.
static bool is_one_model(const Structure *structure) {
    bool one = true;
    FOR_EACH (pattern, structure->patterns)
        one &= pattern == structure->main || pattern->outline->purpose == PURPOSE_PREFILL;
    return one;
}

static void describe_passes(const Structure *structure, const Pattern *pattern, Text *text) {
    const Outline *outline = pattern->outline;
    const char *verb = structure->timed ? "takes" : "logs";
    Label layer = duration_label(sketch_median(&pattern->layer_wall));
    Label pass = duration_label(sketch_median(&pattern->pass_wall));
    if (outline->layers.count)
        text_add(text, " of ");
    if (outline->layers.count)
        describe_depth(outline, text);
    else if (outline->slots.count == 1 && outline->slots.items->type == STEP_ATTENTION)
        text_add(text, " of attention alone, which shows no layers");
    else if (outline->slots.count && outline->basis != BASIS_SPANS)
        text_printf(text, " of %s, with no repeated block", COUNTED(outline->slots.count, "op"));
    if (outline->stacks.count == 1 && pattern->pass_wall.count)
        text_printf(text, "; the median layer %s %s and the median pass %s", verb, layer.text,
                    pass.text);
    else if (pattern->pass_wall.count)
        text_printf(text, "; the median pass %s %s", verb, pass.text);
    text_add(text, ".");
}

static void describe_unknown_depth(const Structure *structure, const Pattern *pattern, Text *text) {
    const Outline *outline = pattern->outline;
    double layers = is_one_model(structure) ? (double)structure->layers_seen
                                            : (double)(pattern->passes * outline->layers.count);
    text_printf(text, "%s; each %s %s. This log cannot tell how many make a pass.",
                COUNTED(layers, outline->transformer ? "layer" : "equal block"),
                structure->timed ? "takes" : "logs", DURATION(sketch_median(&pattern->layer_wall)));
}

static void describe_patterns(const Structure *structure, Text *text) {
    if (structure_knows_passes(structure))
        text_printf(text, "%s in ", COUNTED(structure_passes(structure), "pass"));
    text_printf(text, "%zu patterns.", structure->patterns.count);
    for (size_t i = 0; i < structure->ranked.count && i < STACKS_SPELLED_OUT; i++) {
        const Pattern *pattern = structure->ranked.items[i];
        text_printf(text, "\n%s: ", pattern->name);
        if (pattern_knows_passes(pattern)) {
            text_add(text, COUNTED(pattern->passes, "pass"));
            describe_passes(structure, pattern, text);
        } else {
            describe_unknown_depth(structure, pattern, text);
        }
    }
}

static void describe_generation(const Structure *structure, Text *text) {
    const Generation *generation = &structure->generation;
    double first = generation_first_token(generation);
    double batch = sketch_median(&generation->batch);
    if (!generation->step.count)
        return;
    text_join(text, "\n", "It generates %s tokens per second",
              NUMBER(generation_tokens_per_second(generation)));
    if (batch > 1)
        text_printf(text, " for each of %.0f sequences, or %s in all", batch,
                    NUMBER(batch * generation_tokens_per_second(generation)));
    if (!isnan(first))
        text_printf(text, "; the first token takes %s%s", DURATION(first),
                    generation_is_cold(generation) ? ", warm-up included" : "");
    text_add(text, ".");
}

// A regular sleep between requests looks the same as unlogged work at a pass's start or end.
static void describe_pause(const Structure *structure, Text *text) {
    const Pattern *main = structure_counted_main(structure);
    if (!main || !stream_recording(structure->stream) || structure_has_spans(structure))
        return;
    double pause = (double)structure->route.pacing[main - structure->patterns.items].usual_pause;
    if (pause > NOTABLE_PAUSE * main->figures.median)
        text_join(
            text, "\n",
            "A pass includes about %s from the last call of the one before, which may be a pause. "
            "With --modules it is exactly the model's call.",
            DURATION(pause));
}

void describe_structure(const Structure *structure, Text *text) {
    const Pattern *main = structure->main;
    const char *split = structure->stream->split_suggestion;
    double unexplained = structure_unexplained_share(structure);
    if (structure_withdrawal(structure)) {
        text_printf(text, "This log cannot tell its passes and layers: %s",
                    withdrawal_reason(structure_withdrawal(structure)));
        if (structure_withdrawal(structure) == WITHDRAWN_WORKERS)
            text_printf(text, split ? " '%s'" : ".%s", split ? split : "");
    } else if (main->outline->basis == BASIS_NONE) {
        text_add(text, main->outline->layers.count
                           ? "Nothing in this log repeats like the passes of a model. It has "
                           : "Nothing in this log repeats like the passes of a model");
        if (main->outline->layers.count)
            describe_depth(main->outline, text);
        text_add(text, ".");
    } else if (!is_one_model(structure)) {
        describe_patterns(structure, text);
    } else if (!pattern_knows_passes(main)) {
        describe_unknown_depth(structure, main, text);
    } else {
        text_add(text, COUNTED(structure_passes(structure), "pass"));
        describe_phases(structure, text);
        describe_passes(structure, main, text);
    }
    if (structure->unexplained.calls && structure->patterns.count &&
        main->outline->basis != BASIS_NONE)
        text_printf(text, "\n%s, with %s of the logged time, fit no pattern.",
                    COUNTED(structure->unexplained.calls, "call"), PERCENT(unexplained));
    describe_pause(structure, text);
    describe_workers(structure, text);
    describe_generation(structure, text);
}

void describe_projection(const Structure *structure, const Pattern *pattern, Text *text) {
    const Outline *outline = pattern->outline;
    double projected = pattern->figures.projected;
    double measured = sketch_median(&pattern->pass_wall);
    if (outline->basis == BASIS_SPANS || isnan(projected) || pattern->rows_vary)
        return;
    double outside = sketch_median(&pattern->outside_layers);
    if (!is_one_model(structure))
        text_printf(text, "In %s, ", pattern->name);
    for (size_t i = 0; outline->stacks.count <= STACKS_SPELLED_OUT && i < outline->stacks.count;
         i++)
        text_printf(text, "%zu x %s + ", outline->stacks.items[i].layers,
                    DURATION(sketch_median(&pattern->stacks[i].wall)));
    if (outline->stacks.count > STACKS_SPELLED_OUT)
        text_printf(text, "%s in the stacks + ", DURATION(projected - outside));
    text_printf(text, "%s outside the layers = %s, against %s measured per pass (%s).",
                DURATION(outside), DURATION(projected), DURATION(measured),
                signed_percent_label(or_zero(ratio(projected - measured, measured))).text);
}

static void add_line(Text *text, bool holds, const char *line) {
    if (holds)
        text_join(text, "\n", "%s", line);
}

static void describe_evidence(const Structure *structure, Text *text) {
    unsigned bases = 0;
    bool guessed = false;
    FOR_EACH (pattern, structure->patterns) {
        bases |= 1U << pattern->outline->basis;
        guessed |= pattern->outline->start_guessed;
    }
    add_line(text, bases >> BASIS_LAYERS_ONLY & 1,
             "All layers look alike, so the passes cannot be told apart. Give the depth with "
             "--layers N or --config "
             "config.json, or name a line that the program prints with --pass-marker.");
    add_line(text, bases >> BASIS_ADDRESSES & 1,
             "Passes are told apart by MKL's weight addresses, which recur once per pass.");
    add_line(text, bases >> BASIS_LENGTHS & 1,
             "Passes are inferred from changes of sequence length. If each length was run several "
             "times, give the real depth with --layers N.");
    add_line(text, structure->hint_conflicts,
             "The log shows another depth than the one given. Check --layers or --config.");
    add_line(text, guessed, "The log lacks its beginning, so where a pass starts is a guess.");
}

void describe_basis(const Structure *structure, Text *text) {
    const Stream *stream = structure->stream;
    bool known = structure_knows_passes(structure);
    bool measured = structure->patterns.count > 0;
    uint64_t unplanned = 0;
    FOR_EACH (pattern, structure->patterns)
        unplanned += pattern->unplanned_calls;
    describe_evidence(structure, text);
    add_line(text, structure->phase_counts[PHASE_PARTIAL],
             stream->mistimed ? "A pass that is cut short or has an impossible time is not counted."
             : structure->route.was_stopped.count
                 ? "The passes in which --interleave stopped the program are not counted."
             : known ? "The log begins or ends within a pass. That pass is not counted."
                     : "The log begins or ends within a layer. That layer is not counted.");
    add_line(text, structure->main->rows_vary,
             "Sizes differ from pass to pass, so the medians mix them.");
    add_line(text, !structure->timed && measured,
             "Without timestamps, these times are those of the logged calls alone.");
    add_line(text, structure->timed && measured && stream->unstamped_calls,
             "Calls without timestamps, such as MKL's, are placed by order; a gap before one shows "
             "at the next call.");
    add_line(text, structure->setup.calls && measured,
             FORMATTED("Before the first %s%s, set-up makes %s, in %s.", known ? "pass" : "layer",
                       stream->first_worker ? " and in other threads" : "",
                       COUNTED(structure->setup.calls, "call"), DURATION(structure->setup.ns)));
    add_line(text, structure->idle > (double)stream->elapsed / 100,
             FORMATTED("Between the %s, %s is idle or in unlogged work.",
                       known ? "passes" : "layers", DURATION(structure->idle)));
    add_line(text, unplanned && !structure_has_spans(structure),
             FORMATTED("Within the passes, %s had no place in the pattern.",
                       COUNTED(unplanned, "call")));
}

static Label pass_size_remark(const Pass *pass) {
    Label size = pass_size_label(pass);
    return *size.text ? label_printf(" (%s)", size.text) : size;
}

// Large requests make the p99 without being slow for their size.
static void describe_largest(const Latency *latency, Text *text) {
    const Pass *longest = latency->longest.items;
    if (!latency->longest.count || longest->number < 0 || !latency_is_large(latency, longest))
        return;
    text_join(text, "\n",
              "The longest pass, %lld%s, takes %s and does %s times the work of the median pass%s.",
              (long long)longest->number, pass_size_remark(longest).text, DURATION(longest->wall),
              NUMBER(pass_size(longest) / pass_size(&latency->middle)),
              pass_size_remark(&latency->middle).text);
    for (size_t rank = 1;
         rank < latency->longest.count && latency_is_large(latency, &longest[rank]); rank++)
        text_printf(text, " Pass %lld%s takes %s.", (long long)longest[rank].number,
                    pass_size_remark(&longest[rank]).text, DURATION(longest[rank].wall));
}

void describe_stragglers(const Structure *structure, const Pattern *pattern, Text *text) {
    const Trace *trace = structure->route.trace;
    size_t named = 0;
    for (size_t layer = 0; layer < pattern->outline->layers.count; layer++) {
        double slowdown = pattern_layer_slowdown(pattern, layer);
        if (slowdown <= 0 || named++ >= SLOW_LAYERS_NAMED)
            continue;
        text_join(text, "\n",
                  "Layer %zu%s%s takes %s, %.1f times as long as the others of its stack.", layer,
                  structure->patterns.count > 1 ? " of " : "",
                  structure->patterns.count > 1 ? pattern->name : "",
                  DURATION(sketch_median(&pattern->layers[layer].wall)), slowdown);
    }
    const Latency *latency = &pattern->latency;
    describe_largest(latency, text);
    for (size_t rank = 0; rank < latency->slowest.count; rank++) {
        const Pass *pass = &latency->slowest.items[rank];
        text_join(text, "\n", "%s at %s%s takes %s, %.1f times the %s.",
                  pass->number < 0 ? "The layer" : FORMATTED("Pass %lld,", (long long)pass->number),
                  trace_where(trace, (Spot){structure->stream->file, pass->first_line}).text,
                  pass->number < 0 ? "" : ",", DURATION(pass->wall),
                  (double)pass->wall / latency_usual(latency, pass),
                  latency->slope > 0 ? "usual for its size" : "median");
        if (!rank && pass->number >= 0)
            text_printf(text, " dnnlens layers --pass %lld says why.", (long long)pass->number);
    }
}

Label pass_size_label(const Pass *pass) {
    Label tokens = count_label(isnan(pass->length) ? pass->tokens : pass->length, "token");
    if (isnan(pass->tokens))
        return isnan(pass->batch) ? (Label){""} : label_printf("batch %.0f", pass->batch);
    return pass->batch > 1 && !isnan(pass->length)
               ? label_printf("batch %.0f x %s", pass->batch, tokens.text)
               : tokens;
}
