#include "profile/pacing.h"

#include <sys/param.h>

#include "base/stats.h"

enum { PASSES_PREVIEWED = 32, SLICES_PREVIEWED = 20000 };

// Work that a program does between passes takes about the same time each time. Waiting does not.
static const double REGULAR_SPREAD = 0.25;

// Stands for a pass where its depth is unknown.
static const double FEW_LAYERS = 8;

// Of the passes' time. Patterns that are over within it are not yet the program's work.
static const double PRELUDE_SHARE = 0.05;

typedef struct {
    double wall; // without its pause
    double pause;
    double longest_gap;
    double rows;
    bool first_of_run;
    const Process *process;
} EarlyPass;

typedef struct {
    EarlyPass passes[PASSES_PREVIEWED];
    size_t count;
    uint64_t seen;
    uint64_t first_line;
    uint64_t last_line; // so far
    bool has_input;     // a pass logged a call, or reported its batch
} EarlyPasses;

typedef struct {
    const Route *route;
    const OpSignature *signatures;
    EarlyPasses *patterns;
    size_t passes_wanted;
    uint64_t slices;
    uint64_t segment;
    const Thread *thread;
    EarlyPass *pass;
    int64_t timed;
    int64_t overlapped;
    int64_t timed_until;
    int64_t span_start; // of the latest that began, if it has a time
    int64_t in_spans;
    int64_t before_span;
} Previewing;

static void note_overlap(Previewing *previewing, const TimeSlice *call, const Op *op) {
    if (!call->stamped || op->is.device != DEVICE_CPU || previewing->signatures[op->id].is_tile)
        return;
    if (call->span != NO_SPAN && previewing->span_start != NO_TIMESTAMP) {
        previewing->in_spans += call->duration;
        previewing->before_span +=
            MAX(0, MIN(call->duration, previewing->span_start - call->start));
    }
    if (op->is.one_thread || op->source == SOURCE_MKL || previewing->thread->tid)
        return;
    if (previewing->timed)
        previewing->overlapped +=
            MAX(0, MIN(call->duration, previewing->timed_until - call->start));
    previewing->timed += call->duration;
    previewing->timed_until = MAX(previewing->timed_until, call->start + call->duration);
}

static void begin_pass(Previewing *previewing, EarlyPasses *pattern, const Segment *segment,
                       const TimeSlice *first) {
    previewing->pass = NULL;
    if (!pattern || segment->phase == PHASE_PARTIAL)
        return;
    pattern->first_line = pattern->seen++ ? MIN(pattern->first_line, first->line) : first->line;
    pattern->has_input |=
        first->span == NO_SPAN || !isnan(trace_span(previewing->route->trace, first->span)->batch);
    if (pattern->count < PASSES_PREVIEWED) {
        previewing->pass = &pattern->passes[pattern->count++];
        previewing->pass->first_of_run = segment->first_of_run;
        previewing->pass->process = segment->thread->process;
        previewing->passes_wanted--;
    }
}

static bool look_at(void *context, const Segment *segment, const TimeSlice *slices, size_t count) {
    Previewing *previewing = context;
    EarlyPasses *pattern =
        segment->pattern == NO_PATTERN ? NULL : &previewing->patterns[segment->pattern];
    if (!segment->index)
        return true;
    if (segment->index != previewing->segment)
        begin_pass(previewing, pattern, segment, slices);
    if (segment->thread != previewing->thread)
        previewing->timed_until = INT64_MIN / 2;
    previewing->segment = segment->index;
    previewing->thread = segment->thread;
    EarlyPass *pass = previewing->pass;
    for (const TimeSlice *slice = slices; slice < slices + count; slice++) {
        const Op *op =
            slice->type == SLICE_CALL ? trace_op(previewing->route->trace, slice->id) : NULL;
        if (op)
            note_overlap(previewing, slice, op);
        if (slice->type == SLICE_BEGIN)
            previewing->span_start = slice->stamped ? slice->start : NO_TIMESTAMP;
        if (pattern) {
            pattern->has_input |= op != NULL;
            pattern->last_line = MAX(pattern->last_line, slice->line);
        }
        if (!pass)
            continue;
        pass->rows = pass->rows > 0 || !op || op->is.helper ? pass->rows : op->problem.m;
        pass->wall += (double)(slice->busy + (slice->leads ? 0 : slice->gap));
        if (slice->leads)
            pass->pause = (double)MAX(0, slice->gap);
        else
            pass->longest_gap = fmax(pass->longest_gap, (double)slice->gap);
    }
    previewing->slices += count;
    return pass || previewing->passes_wanted || previewing->slices < SLICES_PREVIEWED;
}

// The first pass is warm-up, and so are those after it while they are much slower than most.
// A decoder has warmed up in its prefill. Another process can have quite another pace.
static uint64_t count_warm_passes(const EarlyPasses *early, const Outline *outline) {
    const EarlyPass *passes = early->passes;
    size_t later = 0;
    double walls[PASSES_PREVIEWED];
    size_t own = 0;
    size_t timed = 0;
    for (size_t i = 0; i < early->count; i++) {
        later += i && !passes[i].first_of_run;
        own += passes[i].process == passes->process;
        walls[timed] = passes[i].wall;
        timed += passes[i].process == passes->process && !passes[i].first_of_run;
    }
    double median = stats_median(walls, timed);
    size_t warm = later && (outline->purpose != PURPOSE_DECODE || passes->first_of_run);
    while (later && warm < own / 2 && passes[warm].rows == passes[own - 1].rows &&
           passes[warm].wall > SLOW_PASS * median)
        warm++;
    return warm;
}

// A pause is the pass's own work if it is like the gaps within the pass, or comes back regularly
// and is shorter than the rest. Nothing waits between the steps of decoding or of training.
static Pacing judge(const EarlyPasses *early, const Outline *outline) {
    double walls[PASSES_PREVIEWED];
    double pauses[PASSES_PREVIEWED];
    double gaps[PASSES_PREVIEWED];
    size_t count = 0;
    for (const EarlyPass *pass = early->passes; pass < early->passes + early->count; pass++) {
        walls[count] = pass->wall;
        pauses[count] = pass->pause;
        gaps[count] = pass->longest_gap;
        count += !pass->first_of_run;
    }
    double wall = stats_median(walls, count);
    double pause = or_zero(stats_median(pauses, count));
    double gap = or_zero(stats_median(gaps, count));
    double spread = stats_quantile(pauses, count, 0.75) - stats_quantile(pauses, count, 0.25);
    bool regular = outline->purpose != PURPOSE_PREFILL && spread <= REGULAR_SPREAD * pause &&
                   (pause <= wall || gap == 0);
    bool own = pause <= 2 * gap || regular || outline->purpose == PURPOSE_DECODE ||
               outline->purpose == PURPOSE_TRAINING || !basis_knows_passes(outline->basis);
    double usual = own ? pause : gap;
    // A stall within the pause is idle time only when it is beyond any doubt.
    double longest =
        own ? 2 * fmax(pause, gap) +
                  (basis_knows_passes(outline->basis) ? or_zero(wall) : FEW_LAYERS * pause)
            : 2 * gap;
    return (Pacing){count_warm_passes(early, outline), (int64_t)longest, (int64_t)usual, false};
}

static double estimated_time(const EarlyPasses *early, const FoundPattern *pattern) {
    double sum = 0;
    for (size_t i = 0; i < early->count; i++)
        sum += early->passes[i].wall;
    return or_zero(ratio(sum * (double)pattern->passes, (double)early->count));
}

static bool is_inner_module(const Spans *spans, const char *type) {
    bool found = false;
    FOR_EACH (module, spans->modules)
        found |= type && module->depth && string_is(module->type, type);
    return found;
}

// Patterns are numbered as they first appear. The first few are a prelude if they are over before
// the next begins, and take next to no time. Those that are parts of a model ran while it was
// built, and are no passes at all, unless they read a decoder's input. Returns their last line.
static uint64_t find_prelude(Route *route, const EarlyPasses *early) {
    const FoundPattern *patterns = route->segments.patterns.items;
    size_t count = route->segments.patterns.count;
    double spare = 0;
    bool decodes = false;
    for (size_t i = 0; i < count; i++) {
        spare += PRELUDE_SHARE * estimated_time(&early[i], &patterns[i]);
        decodes |= patterns[i].outline.purpose == PURPOSE_DECODE;
    }
    uint64_t last_line = 0;
    uint64_t built_until = 0;
    bool is_building = true;
    for (size_t i = 0; i + 1 < count && early[i].seen == patterns[i].passes; i++) {
        spare -= estimated_time(&early[i], &patterns[i]);
        last_line = MAX(last_line, early[i].last_line);
        is_building &= is_inner_module(&route->trace->spans, patterns[i].outline.name) &&
                       !(decodes && early[i].has_input);
        if (spare <= 0 || last_line >= early[i + 1].first_line)
            continue;
        for (size_t before = 0; before <= i; before++)
            route->pacing[before].is_prelude = true;
        built_until = is_building ? last_line : built_until;
    }
    return built_until;
}

static bool find_stops(void *context, const Segment *segment, const TimeSlice *slices,
                       size_t count) {
    Route *route = context;
    const Recording *recording = trace_recording(route->trace);
    int64_t origin = segment->thread->timeline.origin;
    int64_t from = origin + slices->start - MAX(0, slices->gap);
    int64_t until = origin + slices[count - 1].start + slices[count - 1].duration;
    size_t low = 0;
    for (size_t high = recording->stops.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (recording->stops.items[middle].until <= from)
            low = middle + 1;
        else
            high = middle;
    }
    if (segment->index && low < recording->stops.count &&
        recording->stops.items[low].from < until) {
        ARRAY_EXTEND(route->was_stopped, segment->index + 1);
        route->was_stopped.items[segment->index] = true;
    }
    return true;
}

Preview pacing_preview(Route *route, const OpSignature *signatures) {
    const FoundPattern *patterns = route->segments.patterns.items;
    size_t count = route->segments.patterns.count;
    Previewing previewing = {route, signatures, alloc_zeroed(count, sizeof(EarlyPasses)),
                             .span_start = NO_TIMESTAMP};
    free(route->pacing);
    route->pacing = alloc_zeroed(count, sizeof *route->pacing);
    for (size_t i = 0; i < count; i++) {
        route->pacing[i].longest_pause = INT64_MAX;
        previewing.passes_wanted += MIN(patterns[i].passes, (uint64_t)PASSES_PREVIEWED);
    }
    route->was_stopped.count = 0;
    if (trace_recording(route->trace) && trace_recording(route->trace)->stops.count)
        walk(route, WITHOUT_SAMPLES, find_stops, route);
    walk(route, WITHOUT_SAMPLES, look_at, &previewing);
    for (size_t i = 0; i < count; i++)
        route->pacing[i] = judge(&previewing.patterns[i], &patterns[i].outline);
    Preview preview = {or_zero(ratio((double)previewing.overlapped, (double)previewing.timed)),
                       or_zero(ratio((double)previewing.before_span, (double)previewing.in_spans)),
                       find_prelude(route, previewing.patterns)};
    free(previewing.patterns);
    return preview;
}
