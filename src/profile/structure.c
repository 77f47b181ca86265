#include "profile/structure.h"

#include "base/stats.h"
#include "infer/finders.h"
#include "profile/pacing.h"
#include "profile/passes.h"
#include "profile/profile.h"

// Of the timed calls. Only a framework's own thread pool runs one model's branches side by side.
static const double MOST_OVERLAP = 0.1;

// Of the spans' events. More than a stray span without its other end means that writers were mixed.
static const double MOST_UNBALANCED = 0.01;

// By how much the layers' medians may miss the median pass.
static const double MOST_MISS = 0.5;

// Unexplained time above this share of the logged time is too much to leave out of comparisons.
static const double NEGLIGIBLE = 0.02;

static void begin_segments(Structure *structure, uint64_t strays) {
    Segments *segments = &structure->route.segments;
    segments_free(segments);
    *segments = (Segments){structure->profile->spool, structure->profile->trace->failure,
                           .withdrawal = NOT_WITHDRAWN};
    segments_begin(segments, SEGMENT_SETUP, NO_PATTERN);
    segments_add(segments, (uint32_t)strays, NO_SLOT, NO_LAYER);
}

static void withdraw(Structure *structure, Withdrawal withdrawal) {
    Route *route = &structure->route;
    begin_segments(structure, route->strays);
    segments_withdraw(&route->segments, structure->stream->events - route->strays, withdrawal);
}

// Returns what inference has against its own result.
static Withdrawal find_segments(Structure *structure) {
    const Profile *profile = structure->profile;
    const Stream *stream = structure->stream;
    Route *route = &structure->route;
    Withdrawal withdrawal = NOT_WITHDRAWN;
    bool reported = stream->has_spans || stream->has_pass_markers;
    uint64_t strays = reported ? 0 : route->strays;
    StepReader *reader = step_reader_new(profile->trace, profile->signatures, stream,
                                         (ReadingStart){strays, route->spans_from});
    begin_segments(structure, strays);
    if (reported)
        find_reported_passes(reader, stream, &profile->trace->spans, &route->segments);
    else if (stream->split_suggestion)
        withdrawal = WITHDRAWN_WORKERS;
    else
        withdrawal = infer_passes(reader, stream, profile->options.layers_hint, &route->segments);
    step_reader_free(reader);
    return withdrawal;
}

void structure_find(Structure *structure, const Profile *profile, const Stream *stream) {
    *structure = (Structure){profile,
                             stream,
                             {profile->trace, stream, .spans_from = 0},
                             .timed = stream_is_timed(stream)};
    startup_find(&structure->route, profile->signatures);
    Withdrawal withdrawal = find_segments(structure);
    Preview preview = pacing_preview(&structure->route, profile->signatures);
    if (preview.built_until) {
        structure->route.spans_from = preview.built_until;
        find_segments(structure);
        preview = pacing_preview(&structure->route, profile->signatures);
    }
    if (stream->has_spans && stream->unbalanced > 1 &&
        (double)stream->unbalanced > MOST_UNBALANCED * (double)stream->span_events)
        withdraw(structure, WITHDRAWN_SPANS);
    else if (stream->has_spans && preview.before_span > MOST_OVERLAP)
        withdraw(structure, WITHDRAWN_THREADS);
    else if (stream->has_spans || stream->has_pass_markers)
        return;
    else if ((preview.overlap > MOST_OVERLAP && stream->environment.one_caller_at_a_time) ||
             stream->is_crowded || stream->mixes_threads)
        withdraw(structure, WITHDRAWN_WORKERS);
    else if (withdrawal)
        withdraw(structure, withdrawal);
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
static void add_patterns(Structure *structure) {
    Route *route = &structure->route;
    for (size_t i = 0; i < route->segments.patterns.count; i++)
        ARRAY_PUSH(structure->patterns, pattern_new(&route->segments.patterns.items[i].outline));
    Pattern *patterns = structure->patterns.items;
    const char *chosen = structure->profile->options.pattern;
    for (Pattern *pattern = patterns; pattern != ARRAY_END(structure->patterns); pattern++) {
        size_t alike = 0;
        size_t number = 0;
        for (const Pattern *other = patterns; other != ARRAY_END(structure->patterns); other++) {
            alike += string_is(purpose_name(other), purpose_name(pattern));
            number = other == pattern ? alike : number;
        }
        pattern->name = profile_text(structure->profile, "%s%s", purpose_name(pattern),
                                     alike > 1 ? FORMATTED(" %zu", number) : "");
        pattern->kind =
            hash_combine(pattern->outline->signature, hash_slice(slice_of(purpose_name(pattern))));
        for (const Pattern *other = patterns; other < pattern; other++)
            pattern->kind += other->kind == pattern->kind;
        pattern->is_chosen = chosen && string_is(chosen, pattern->name);
        route->pacing[pattern - patterns].is_prelude &= !pattern->is_chosen;
    }
}

static Tally logged_in(const Structure *structure, Phase phase, double *elapsed) {
    Tally logged = {0};
    FOR_EACH_POINTER (bin, structure->bins.all) {
        if (bin->part->segment.phase == phase) {
            tally_add(&logged, (Tally){bin->cost.calls, bin->cost.logged});
            *elapsed += cost_elapsed(bin->cost);
        }
    }
    return logged;
}

static void sum_outside(Structure *structure) {
    double other = 0;
    structure->setup = logged_in(structure, PHASE_SETUP, &other);
    structure->unexplained = logged_in(structure, PHASE_UNEXPLAINED, &other);
    logged_in(structure, PHASE_IDLE, &structure->idle);
    structure->idle = structure_wall(structure, structure->idle);
    bool steady =
        !structure->patterns.count ||
        (double)structure->unexplained.ns > NEGLIGIBLE * (double)structure->stream->logged.ns;
    bool any = !structure->patterns.count;
    for (size_t i = 0; i < structure->bins.parts.count; i++) {
        Segment *segment = &structure->bins.parts.items[i]->segment;
        segment->steady &= segment->phase != PHASE_UNEXPLAINED || steady;
        any |= segment->steady && segment->phase == PHASE_UNEXPLAINED;
    }
    structure->route.unexplained_is_steady = any;
}

static bool add_slices(void *context, const Segment *segment, const TimeSlice *slices,
                       size_t count) {
    PassTimer *timer = context;
    bins_add(&timer->structure->bins, segment, slices, count);
    if (stream_worker_count(timer->structure->stream) > 1)
        overlap_add(&timer->structure->overlap, segment, slices, count);
    if (!segment->after_warm_up && segment->index)
        timer->structure->warm_up_until =
            MAX(timer->structure->warm_up_until, slices[count - 1].line);
    return passes_add(timer, segment, slices, count);
}

static void measure(Structure *structure) {
    Route *route = &structure->route;
    add_patterns(structure);
    structure->bins.structure = structure;
    route->work_is_in_passes = segments_are_mostly_passes(&route->segments);
    route->unexplained_is_steady = true;
    PassTimer timer = {.structure = structure};
    walk_ahead(route, add_slices, &timer);
    passes_finish(&timer);
    structure->threads_at_once = overlap_finish(&structure->overlap);
    bins_finish(&structure->bins);
    sum_outside(structure);
    FOR_EACH (pattern, structure->patterns)
        pattern_finish(pattern, structure);
}

void structure_free_times(Structure *structure) {
    FOR_EACH (pattern, structure->patterns)
        pattern_free(pattern);
    FREE_ALL(structure->patterns.items, structure->passes.items);
    bins_free(&structure->bins);
    generation_free(&structure->generation);
    arena_free(&structure->arena);
}

// Each layer's own median is used, since one layer may really be slower than its siblings.
static bool layers_add_up(const Pattern *pattern) {
    double sum = sketch_median(&pattern->outside_layers);
    for (size_t layer = 0; layer < pattern->outline->layers.count; layer++)
        sum += sketch_median(&pattern->layers[layer].wall);
    return pattern->outline->basis == BASIS_MARKERS || pattern->outline->basis == BASIS_SPANS ||
           pattern->rows_vary ||
           !(fabs(ratio(sum, sketch_median(&pattern->pass_wall)) - 1) > MOST_MISS);
}

static int by_logged_time(const void *left, const void *right) {
    const Pattern *a = *(const Pattern *const *)left;
    const Pattern *b = *(const Pattern *const *)right;
    return a->logged.ns != b->logged.ns ? ORDER(b->logged.ns, a->logged.ns) : ORDER(a, b);
}

static void rank_patterns(Structure *structure) {
    static const Outline NO_OUTLINE = {.basis = BASIS_NONE};
    static const Pattern NO_PASSES = {
        .outline = &NO_OUTLINE, .name = "", .figures = UNKNOWN_FIGURES};
    const Pattern *chosen = NULL;
    const Pattern *main = &NO_PASSES;
    const Pattern *busiest = NULL;
    double most_work = -1;
    FOR_EACH (pattern, structure->patterns) {
        ARRAY_PUSH(structure->ranked, pattern);
        chosen = pattern->is_chosen ? pattern : chosen;
        if (main == &NO_PASSES || pattern->steady_wall > main->steady_wall)
            main = pattern;
        double work =
            cost_elapsed(bins_cost(structure->bins.all, (Filter){SCOPE_WORK, .pattern = pattern}));
        if (pattern->pass_wall.count && work > most_work) {
            busiest = pattern;
            most_work = work;
        }
    }
    ARRAY_SORT(structure->ranked, by_logged_time);
    structure->main = chosen ? chosen : main;
    busiest = chosen ? chosen : busiest;
    structure->busiest =
        busiest && busiest->pass_wall.count && pattern_knows_passes(busiest) ? busiest : NULL;
}

static bool has_depth(const Structure *structure, size_t depth) {
    bool found = false;
    FOR_EACH (pattern, structure->patterns) {
        const Outline *outline = pattern->outline;
        found |= outline->layers.count == depth;
        for (size_t stack = 0; stack < outline->stacks.count; stack++)
            found |= outline->stacks.items[stack].layers == depth;
    }
    return found;
}

void structure_measure(Structure *structure) {
    measure(structure);
    bool adds_up = true;
    FOR_EACH (pattern, structure->patterns)
        adds_up &= pattern->logged.ns <= structure->stream->logged.ns / 2 || layers_add_up(pattern);
    // Threads that take turns on a CPU stall each pass in other layers, which no median shows.
    if (!adds_up && rule_applies(RULE_ADDS_UP) && stream_worker_count(structure->stream) == 1) {
        structure_free_times(structure);
        withdraw(structure, WITHDRAWN_PROJECTION);
        *structure = (Structure){structure->profile, structure->stream, structure->route,
                                 .timed = structure->timed};
        measure(structure);
    }
    rank_patterns(structure);
    size_t hint = structure->profile->options.layers_hint;
    structure->hint_conflicts = hint && structure->patterns.count && !has_depth(structure, hint);
}

void structure_free(Structure *structure) {
    structure_free_times(structure);
    FREE_ALL(structure->ranked.items, structure->route.pacing, structure->route.was_stopped.items);
    segments_free(&structure->route.segments);
}

Scope structure_scope(const Structure *structure, Scope wanted) {
    for (size_t i = 0; i < structure->bins.parts.count; i++) {
        if (filter_keeps_part((Filter){.scope = wanted}, structure->bins.parts.items[i]))
            return wanted;
    }
    return SCOPE_ALL;
}

bool structure_knows_passes(const Structure *structure) {
    bool known = structure->patterns.count > 0;
    FOR_EACH (pattern, structure->patterns)
        known &= pattern_knows_passes(pattern);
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
                               (double)structure->stream->logged.ns));
}

const char *phase_name(const Structure *structure, int pattern, Phase phase) {
    static const char *const names[PHASE_COUNT] = {
        [PHASE_SETUP] = "set-up",    [PHASE_UNEXPLAINED] = "unexplained",
        [PHASE_PARTIAL] = "partial", [PHASE_WARM_UP] = "warm-up",
        [PHASE_PREFILL] = "prefill", [PHASE_STEADY] = "steady",
        [PHASE_IDLE] = "idle",       [PHASE_EXIT] = "exit"};
    bool decodes = structure->phase_counts[PHASE_PREFILL] &&
                   (pattern == NO_PATTERN ||
                    structure->patterns.items[pattern].outline->purpose == PURPOSE_DECODE);
    return phase == PHASE_STEADY && decodes ? "decode" : names[phase];
}

const Pass *structure_median_pass(const Structure *structure, const Pattern *pattern) {
    double median = sketch_median(&pattern->pass_wall);
    const Pass *median_pass = NULL;
    FOR_EACH (pass, structure->passes) {
        if (pass->measured && &structure->patterns.items[pass->pattern] == pattern &&
            (!median_pass ||
             fabs((double)pass->wall - median) < fabs((double)median_pass->wall - median)))
            median_pass = pass;
    }
    return median_pass;
}
