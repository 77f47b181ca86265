#include "profile/pacing.h"

#include <sys/param.h>

#include "base/stats.h"

enum { PASSES_PREVIEWED = 32, CALLS_PREVIEWED = 20000 };

// Work that a program does between passes takes about the same time each time. Waiting does not.
static const double REGULAR_SPREAD = 0.25;

// Stands for a pass where its depth is unknown.
static const double FEW_LAYERS = 8;

typedef struct {
    double wall; // without its pause
    double pause;
    double longest_gap;
    double rows;
    bool first_of_run;
} Glance;

typedef struct {
    Glance passes[PASSES_PREVIEWED];
    size_t count;
} Preview;

typedef struct {
    const Trace *trace;
    const OpSignature *signatures;
    Preview *previews; // by pattern
    size_t passes_wanted;
    uint64_t calls;
    uint64_t segment;
    Glance *glance;
    int64_t timed;
    int64_t overlapped;
    int64_t timed_until;
} Survey;

static void note_overlap(Survey *survey, const Event *call, const Op *op) {
    if (!call->stamped || op->is.device != DEVICE_CPU || op->is.one_thread || op->is.blas ||
        survey->signatures[op->id].is_tile)
        return;
    if (survey->timed)
        survey->overlapped += MAX(0, MIN(call->duration, survey->timed_until - call->start));
    survey->timed += call->duration;
    survey->timed_until = MAX(survey->timed_until, call->start + call->duration);
}

static bool glance_at(void *context, const Segment *segment, const Visit *visits, size_t count) {
    Survey *survey = context;
    if (segment->index != survey->segment) {
        Preview *preview =
            segment->type == SEGMENT_PASS ? &survey->previews[segment->pattern] : NULL;
        survey->segment = segment->index;
        survey->glance = preview && preview->count < PASSES_PREVIEWED
                             ? &preview->passes[preview->count++]
                             : NULL;
        survey->passes_wanted -= survey->glance != NULL;
    }
    Glance *glance = survey->glance;
    for (const Visit *visit = visits; visit < visits + count; visit++) {
        const Op *op = visit_is_edge(visit) ? NULL : trace_op(survey->trace, visit->call.op);
        if (op)
            note_overlap(survey, &visit->call, op);
        if (!glance)
            continue;
        glance->first_of_run = segment->first_of_run;
        glance->rows = glance->rows > 0 || !op || op->is.helper ? glance->rows : op->problem.m;
        glance->wall += (double)(visit->advance - (visit->leads ? visit->gap : 0));
        if (visit->leads)
            glance->pause = (double)MAX(0, visit->gap);
        else
            glance->longest_gap = fmax(glance->longest_gap, (double)visit->gap);
    }
    survey->calls += count;
    return glance || survey->passes_wanted || survey->calls < CALLS_PREVIEWED;
}

// The first pass is warm-up, and so are those after it while they are much slower than most.
// A decoder has warmed up in its prefill.
static uint64_t count_warm_passes(const Preview *preview, const Outline *outline, double median) {
    const Glance *passes = preview->passes;
    size_t later = 0;
    for (size_t i = 1; i < preview->count; i++)
        later += !passes[i].first_of_run;
    size_t warm = later && (outline->purpose != PURPOSE_DECODE || passes->first_of_run);
    while (later && warm < preview->count / 2 &&
           passes[warm].rows == passes[preview->count - 1].rows &&
           passes[warm].wall > SLOW_PASS * median)
        warm++;
    return warm;
}

// A pause is the pass's own work if it is like the gaps within the pass, or comes back regularly
// and is shorter than the rest. Nothing waits between the steps of decoding or of training.
static Pacing judge(const Preview *preview, const Outline *outline) {
    double walls[PASSES_PREVIEWED];
    double pauses[PASSES_PREVIEWED];
    double gaps[PASSES_PREVIEWED];
    size_t count = 0;
    for (const Glance *pass = preview->passes; pass < preview->passes + preview->count; pass++) {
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
    return (Pacing){count_warm_passes(preview, outline, wall), (int64_t)longest, (int64_t)usual};
}

double pacing_survey(Route *route, const Trace *trace, const OpSignature *signatures) {
    const FoundPattern *patterns = route->segments.patterns.items;
    size_t count = route->segments.patterns.count;
    Survey survey = {trace, signatures, alloc_zeroed(count, sizeof(Preview)), .calls = 0};
    route->pacing = alloc_zeroed(count, sizeof *route->pacing);
    for (size_t i = 0; i < count; i++) {
        route->pacing[i].longest_pause = INT64_MAX;
        survey.passes_wanted += MIN(patterns[i].passes, (uint64_t)PASSES_PREVIEWED);
    }
    walk_route(route, glance_at, &survey);
    for (size_t i = 0; i < count; i++)
        route->pacing[i] = judge(&survey.previews[i], &patterns[i].outline);
    free(survey.previews);
    return or_zero(ratio((double)survey.overlapped, (double)survey.timed));
}
