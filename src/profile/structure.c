#include "profile/structure.h"

#include "base/stats.h"
#include "infer/finders.h"
#include "profile/measure.h"
#include "profile/pacing.h"

// Of the timed calls. Only a framework's own thread pool runs one model's branches side by side.
static const double MOST_OVERLAP = 0.1;

// Of the edges. More than a stray span without its other end means that writers were mixed.
static const double MOST_UNBALANCED = 0.01;

// By how much the layers' medians may miss the median pass.
static const double MOST_MISS = 0.5;

// Unexplained time above this share of the logged time is too much to leave out of comparisons.
static const double NEGLIGIBLE = 0.02;

static const Outline NO_OUTLINE = {.basis = BASIS_NONE};
static const Pattern NO_PASSES = {.outline = &NO_OUTLINE};

static void withdraw(Structure *structure, Withdrawal withdrawal) {
    segments_withdraw(&structure->route.segments, structure->thread->events.count, withdrawal);
}

static void find_segments(Structure *structure, const Setting *setting) {
    const Thread *thread = structure->thread;
    Segments *segments = &structure->route.segments;
    Withdrawal withdrawal = WITHDRAWN_WORKERS;
    StepReader *reader =
        step_reader_new(setting->trace, setting->signatures, thread, setting->failure);
    bool spanned = thread_has_spans(thread);
    if (spanned || thread->has_pass_markers)
        find_reported_passes(reader, &setting->trace->spans, segments);
    else if (!thread->process->split_suggestion)
        withdrawal = infer_passes(reader, thread, setting->layers_hint, segments);
    step_reader_free(reader);
    double overlap = pacing_survey(&structure->route, setting->trace, setting->signatures);
    if ((overlap > MOST_OVERLAP && thread->process->environment.one_caller_at_a_time) ||
        thread_is_crowded(thread))
        withdrawal = WITHDRAWN_WORKERS;
    if (spanned && thread->unbalanced > 1 &&
        (double)thread->unbalanced > MOST_UNBALANCED * (double)thread->span_events)
        withdraw(structure, WITHDRAWN_SPANS);
    else if (withdrawal && !spanned && !thread->has_pass_markers)
        withdraw(structure, withdrawal);
}

static void free_measurements(Structure *structure) {
    for (size_t i = 0; i < structure->patterns.count; i++)
        pattern_free(&structure->patterns.items[i]);
    free(structure->patterns.items);
    free(structure->passes.items);
    generation_free(&structure->generation);
    arena_free(&structure->arena);
}

// Each layer's own median is used, since one layer may really be slower than its siblings.
static bool layers_add_up(const Pattern *pattern) {
    double sum = sketch_median(&pattern->outside_layers);
    for (size_t layer = 0; layer < pattern->outline->layers.count; layer++)
        sum += sketch_median(&pattern->layers[layer].wall);
    return pattern->outline->basis >= BASIS_MARKERS || pattern->rows_vary ||
           !(fabs(ratio(sum, sketch_median(&pattern->pass_wall)) - 1) > MOST_MISS);
}

static int by_logged_time(const void *left, const void *right) {
    const Pattern *a = *(const Pattern *const *)left;
    const Pattern *b = *(const Pattern *const *)right;
    return a->logged.ns != b->logged.ns ? ORDER(b->logged.ns, a->logged.ns) : ORDER(a, b);
}

static const char *purpose_name(const Pattern *pattern) {
    static const char *const names[] = {[PURPOSE_ANY] = "model",
                                        [PURPOSE_PREFILL] = "prefill",
                                        [PURPOSE_DECODE] = "decode",
                                        [PURPOSE_ENCODER] = "encoder",
                                        [PURPOSE_TRAINING] = "training step"};
    const Outline *outline = pattern->outline;
    bool decoder = outline->purpose == PURPOSE_PREFILL || outline->purpose == PURPOSE_DECODE;
    return outline->name && !decoder ? outline->name : names[outline->purpose];
}

// Patterns of one name are numbered as they first appear.
static void name_and_rank(Structure *structure) {
    Pattern *patterns = structure->patterns.items;
    structure->main = &NO_PASSES;
    for (Pattern *pattern = patterns; pattern != ARRAY_END(structure->patterns); pattern++) {
        size_t alike = 0;
        size_t number = 0;
        for (const Pattern *other = patterns; other != ARRAY_END(structure->patterns); other++) {
            alike += string_is(purpose_name(other), purpose_name(pattern));
            number = other == pattern ? alike : number;
        }
        pattern->name = alike > 1 ? label_printf("%s %zu", purpose_name(pattern), number)
                                  : label_printf("%s", purpose_name(pattern));
        ARRAY_PUSH(structure->ranked, pattern);
        if (structure->main == &NO_PASSES || pattern->steady_wall > structure->main->steady_wall)
            structure->main = pattern;
    }
    ARRAY_SORT(structure->ranked, by_logged_time);
}

static bool has_depth(const Structure *structure, size_t depth) {
    bool found = false;
    for (size_t i = 0; i < structure->patterns.count; i++) {
        const Outline *outline = structure->patterns.items[i].outline;
        found |= outline->layers.count == depth;
        for (size_t stack = 0; stack < outline->stacks.count; stack++)
            found |= outline->stacks.items[stack].layers == depth;
    }
    return found;
}

Structure structure_new(const Setting *setting, const Thread *thread) {
    Structure structure = {
        .thread = thread,
        .route = {thread, &setting->trace->spans, {setting->spool, setting->failure}},
        .has_gaps = timeline_has_gaps(&thread->timeline)};
    find_segments(&structure, setting);
    measure_structure(&structure, setting, NULL, NULL);
    for (size_t i = 0; i < structure.patterns.count; i++) {
        const Pattern *pattern = &structure.patterns.items[i];
        if (pattern->logged.ns > thread->logged.ns / 2 && !layers_add_up(pattern)) {
            free_measurements(&structure);
            withdraw(&structure, WITHDRAWN_PROJECTION);
            structure = (Structure){thread, structure.route, structure.has_gaps,
                                    .unexplained = thread->logged};
        }
    }
    name_and_rank(&structure);
    structure.hint_conflicts = setting->layers_hint && structure.patterns.count &&
                               !has_depth(&structure, setting->layers_hint);
    structure.route.unexplained_is_steady =
        !structure.patterns.count ||
        (double)structure.unexplained.ns > NEGLIGIBLE * (double)thread->logged.ns;
    return structure;
}

void structure_free(Structure *structure) {
    free_measurements(structure);
    free(structure->ranked.items);
    free(structure->route.pacing);
    segments_free(&structure->route.segments);
}

void structure_each_pass(const Structure *structure, const Setting *setting, PassObserver *observer,
                         void *context) {
    Structure again = {structure->thread, .route = structure->route};
    measure_structure(&again, setting, observer, context);
    free_measurements(&again);
}

bool structure_knows_passes(const Structure *structure) {
    bool known = structure->patterns.count > 0;
    for (size_t i = 0; i < structure->patterns.count; i++)
        known &= pattern_knows_passes(&structure->patterns.items[i]);
    return known;
}

double structure_passes(const Structure *structure) {
    const uint64_t *counts = structure->phase_counts;
    return structure_knows_passes(structure)
               ? (double)(counts[PHASE_WARM_UP] + counts[PHASE_PREFILL] + counts[PHASE_STEADY])
               : NAN;
}

double structure_unexplained_share(const Structure *structure) {
    return structure->main->outline->basis == BASIS_NONE
               ? 1
               : or_zero(ratio((double)structure->unexplained.ns,
                               (double)structure->thread->logged.ns));
}

double structure_pattern_share(const Structure *structure, const Pattern *pattern) {
    return ratio((double)pattern->logged.ns, (double)structure->thread->logged.ns);
}

const char *phase_name(const Structure *structure, int pattern, Phase phase) {
    static const char *const names[PHASE_COUNT] = {
        [PHASE_SETUP] = "set-up",    [PHASE_UNEXPLAINED] = "unexplained",
        [PHASE_PARTIAL] = "partial", [PHASE_WARM_UP] = "warm-up",
        [PHASE_PREFILL] = "prefill", [PHASE_STEADY] = "steady"};
    bool decodes = structure->phase_counts[PHASE_PREFILL] &&
                   (pattern == NO_PATTERN ||
                    structure->patterns.items[pattern].outline->purpose == PURPOSE_DECODE);
    return phase == PHASE_STEADY && decodes ? "decode" : names[phase];
}

const Pass *structure_typical_pass(const Structure *structure, const Pattern *pattern) {
    double median = sketch_median(&pattern->pass_wall);
    const Pass *typical = NULL;
    for (size_t i = 0; i < structure->passes.count; i++) {
        const Pass *pass = &structure->passes.items[i];
        if (pass->typical && &structure->patterns.items[pass->pattern] == pattern &&
            (!typical || fabs((double)pass->wall - median) < fabs((double)typical->wall - median)))
            typical = pass;
    }
    return typical;
}
