#include "analysis/wall/wall.h"

#include "base/stats.h"

typedef struct {
    Wall *wall;
    Gaps *gaps;
    bool begun;
    bool has_steady;
    int64_t start;
    int64_t end;
    int64_t *busy;     // by op
    uint32_t *sampled; // by function, outside the logged calls
    double outside;
    double edges;
    uint64_t segment;
} Survey;

static void count_sample(Survey *survey, const GapSample *sample) {
    SampleCounts *counts = &survey->wall->counts;
    counts->all++;
    counts->faults += sample->function->mode == MODE_FAULT;
    counts->preempted += sample->function->mode == MODE_PREEMPTED;
    if (!sample->logged) {
        survey->sampled[sample->function - survey->gaps->recording->functions.items]++;
        survey->outside++;
    }
}

static void add_visit(Survey *survey, const Segment *segment, const Visit *visit) {
    Wall *wall = survey->wall;
    // What lies between two parts of an excerpt is left out.
    bool resumes = visit->call.new_run && survey->gaps->profile->trace->is_excerpt;
    bool fills = segment->measured && visit->slot != NO_SLOT;
    for (GapSample sample; gaps_next(survey->gaps, visit, &sample);) {
        if (!survey->begun || resumes || sample.time < survey->start)
            continue;
        count_sample(survey, &sample);
        bool idle = visit->idle && !sample.logged && sample.function->mode == MODE_ASLEEP;
        wall->counts.idle += idle;
        if (fills && !sample.logged && !idle)
            filling_add(&wall->fillings[segment->pattern][visit->slot], sample.function);
    }
    if (survey->begun) {
        if (visit_is_edge(visit))
            survey->edges++;
        else
            survey->busy[visit->call.op] += visit->advance - visit->gap;
        survey->end += resumes ? visit->advance - visit->gap : visit->advance + visit->idle;
        wall->idle += resumes ? 0 : (double)visit->idle;
    }
}

static bool add_visits(void *context, const Segment *segment, const Visit *visits, size_t count) {
    Survey *survey = context;
    Visit first = *visits;
    if (!survey->begun && (segment->steady || !survey->has_steady)) {
        survey->begun = true;
        survey->start = survey->end = first.call.start - (first.gap > 0 ? first.gap : 0);
        first.idle = 0;
    }
    if (survey->begun && segment->index != survey->segment)
        survey->wall->passes += segment->pattern != NO_PATTERN && segment->phase != PHASE_PARTIAL;
    survey->segment = segment->index;
    for (size_t at = 0; at < count; at++)
        add_visit(survey, segment, at ? &visits[at] : &first);
    return true;
}

static void add_row(Wall *wall, Interner *ids, WallRow row) {
    if (row.ns <= 0)
        return;
    uintptr_t key[] = {row.wall_class, row.source, (uintptr_t)row.name, (uintptr_t)row.library};
    uint32_t id = interner_add(ids, KEY_OF(key));
    if (id < wall->rows.count)
        wall->rows.items[id].ns += row.ns;
    else
        ARRAY_PUSH(wall->rows, row);
    wall->by_class[row.wall_class] += row.ns;
    wall->unlogged[row.wall_class] += row.source == FROM_LOG ? 0 : row.ns;
}

static double add_logged_rows(Wall *wall, Interner *ids, const Survey *survey) {
    const Profile *profile = survey->gaps->profile;
    double busy = 0;
    for (size_t id = 0; id < trace_op_count(profile->trace); id++) {
        const Op *op = trace_op(profile->trace, id);
        bool tile = profile->signatures[id].is_tile;
        if (survey->busy[id] <= 0)
            continue;
        Label name = tile ? label_printf("%s tiles", op->kind) : op_brief_label(op);
        add_row(wall, ids,
                (WallRow){tile ? CLASS_ATTENTION : op->op_class, FROM_LOG,
                          interner_printable(&wall->names, slice_of(name.text)),
                          source_name(op->source), source_title(op->source),
                          .ns = (double)survey->busy[id]});
        busy += (double)survey->busy[id];
    }
    return busy;
}

// The hook that reports modules is Python, so its samples are the interpreter's. It times itself.
static double hook_share(const Wall *wall, const Survey *survey, double ns_per_sample) {
    double interpreter = 0;
    for (size_t id = 0; wall->recording && id < wall->recording->functions.count; id++) {
        if (wall->recording->functions.items[id].kind.wall_class == WALL_INTERPRETER)
            interpreter += survey->sampled[id] * ns_per_sample;
    }
    const Thread *thread = survey->edges > 0 && wall->structure ? wall->structure->thread : NULL;
    return thread ? fmin(1, or_zero(ratio(thread->span_cost_ns * survey->edges /
                                              (double)thread->span_events,
                                          interpreter)))
                  : 0;
}

// The time between the calls is known exactly, and the samples there say how it divides. Where
// samples are missing, as much of it stays unknown.
static void add_rows(Wall *wall, const Survey *survey) {
    Interner ids = {0};
    double between = fmax(0, or_zero(wall->ns - add_logged_rows(wall, &ids, survey)));
    double covered =
        survey->outside > 0 ? fmin(1, (wall->counts.all + 1) * SAMPLE_PERIOD_NS / wall->ns) : 0;
    double ns_per_sample = or_zero(ratio(between * covered, survey->outside));
    double hooks = hook_share(wall, survey, ns_per_sample);
    for (size_t id = 0; wall->recording && id < wall->recording->functions.count; id++) {
        const Function *function = &wall->recording->functions.items[id];
        Evidence source = function->kind.wall_class == WALL_UNKNOWN ? FROM_NOWHERE
                          : function->mode >= MODE_ASLEEP           ? FROM_OFF_CPU
                                                                    : FROM_SAMPLES;
        bool in_kernel = function->mode == MODE_FAULT;
        double ns = survey->sampled[id] * ns_per_sample;
        double in_hooks = function->kind.wall_class == WALL_INTERPRETER ? ns * hooks : 0;
        add_row(wall, &ids,
                (WallRow){WALL_LOGGING, FROM_SAMPLES, "reporting modules", .ns = in_hooks});
        add_row(wall, &ids,
                (WallRow){function->kind.wall_class, source, function->name,
                          in_kernel ? NULL : function->library,
                          in_kernel ? NULL : function->kind.product, .ns = ns - in_hooks});
    }
    add_row(wall, &ids, (WallRow){WALL_UNKNOWN, FROM_NOWHERE, .ns = between * (1 - covered)});
    interner_free(&ids);
}

static int by_time(const void *left, const void *right) {
    const WallRow *a = left;
    const WallRow *b = right;
    return a->ns != b->ns ? ORDER(b->ns, a->ns)
                          : strcmp(a->name ? a->name : "", b->name ? b->name : "");
}

static void survey_calls(Wall *wall, Survey *survey) {
    const Structure *structure = wall->structure;
    wall->pattern_count = structure->patterns.count;
    wall->fillings = alloc_zeroed(wall->pattern_count, sizeof *wall->fillings);
    for (size_t i = 0; i < wall->pattern_count; i++)
        wall->fillings[i] =
            alloc_zeroed(structure->patterns.items[i].outline->slots.count, sizeof(Filling));
    survey->has_steady = !wall->whole && structure->phase_counts[PHASE_STEADY];
    survey->end = structure->thread->timeline.first;
    walk_route(&structure->route, add_visits, survey);
    if (!structure_knows_passes(structure) || wall->whole)
        wall->passes = NAN;
}

static int by_sum(const void *left, const void *right) {
    const WallSum *a = left;
    const WallSum *b = right;
    return a->ns != b->ns ? ORDER(b->ns, a->ns) : ORDER(a->wall_class, b->wall_class);
}

static void add_shares(Wall *wall) {
    double logged = 0;
    for (unsigned wall_class = 0; wall_class < WALL_CLASS_COUNT; wall_class++)
        logged += wall->by_class[wall_class];
    double whole = isnan(wall->ns) ? logged : wall->ns;
    for (size_t i = 0; i < wall->rows.count; i++)
        wall->rows.items[i].share = ratio(wall->rows.items[i].ns, whole);
    for (unsigned wall_class = 0; wall_class < WALL_CLASS_COUNT; wall_class++) {
        double ns = wall->by_class[wall_class];
        if (ns > 0)
            ARRAY_PUSH(wall->sums, (WallSum){wall_class, ns, ratio(ns, wall->passes),
                                             ratio(ns, whole), wall->unlogged[wall_class] / ns});
    }
    ARRAY_SORT(wall->sums, by_sum);
}

Wall wall_new(const Profile *profile, bool whole) {
    Wall wall = {.structure = profile->structures.count ? profile->main : NULL};
    Survey survey = {&wall, gaps_new(profile, wall.structure),
                     .busy = alloc_zeroed(trace_op_count(profile->trace), sizeof(int64_t))};
    const Recording *recording = survey.gaps->recording;
    wall.whole = whole || !wall.structure;
    wall.recording = recording_has_samples(recording) ? recording : NULL;
    survey.sampled =
        alloc_zeroed(recording ? recording->functions.count : 0, sizeof *survey.sampled);
    bool to_the_ends = wall.whole && recording && !(profile->trace->is_excerpt && wall.structure);
    survey.begun = to_the_ends;
    if (survey.begun)
        survey.start = recording->start - survey.gaps->origin;
    if (wall.structure)
        survey_calls(&wall, &survey);
    else
        wall.passes = NAN;
    if (to_the_ends && (!wall.structure || recording->end - survey.gaps->origin > survey.end)) {
        int64_t last_call = wall.structure ? survey.end : INT64_MIN;
        survey.end = recording->end - survey.gaps->origin;
        for (GapSample sample; gaps_next_before(survey.gaps, survey.end, &sample);) {
            sample.logged |= sample.time < last_call;
            if (sample.time >= survey.start)
                count_sample(&survey, &sample);
        }
    }
    bool timed = recording || (wall.structure && wall.structure->thread->timeline.stamped_calls);
    wall.ns = timed ? (double)(survey.end - survey.start) : NAN;
    add_rows(&wall, &survey);
    ARRAY_SORT(wall.rows, by_time);
    add_shares(&wall);
    free(survey.gaps);
    free(survey.busy);
    free(survey.sampled);
    return wall;
}

void wall_free(Wall *wall) {
    for (size_t i = 0; i < wall->pattern_count; i++)
        free(wall->fillings[i]);
    free(wall->fillings);
    free(wall->rows.items);
    free(wall->sums.items);
    interner_free(&wall->names);
}

WallSum wall_rest(const Wall *wall, size_t first) {
    WallSum rest = {.wall_class = WALL_UNKNOWN, .unlogged_share = NAN};
    for (size_t i = first; i < wall->sums.count; i++) {
        rest.ns += wall->sums.items[i].ns;
        rest.per_pass += wall->sums.items[i].per_pass;
        rest.share += wall->sums.items[i].share;
    }
    return rest;
}

double wall_named_share(const Wall *wall) {
    return 1 - ratio(wall->by_class[WALL_UNKNOWN], wall->ns);
}

const WallRow *wall_top_row(const Wall *wall, unsigned wall_class, bool unlogged) {
    for (size_t i = 0; i < wall->rows.count; i++) {
        const WallRow *row = &wall->rows.items[i];
        if (row->wall_class == wall_class && !(unlogged && row->source == FROM_LOG))
            return row;
    }
    return NULL;
}

const char *wall_source_name(Evidence source) {
    static const char *const names[] = {[FROM_LOG] = "logged",
                                        [FROM_SAMPLES] = "sampled",
                                        [FROM_OFF_CPU] = "off-cpu",
                                        [FROM_NOWHERE] = "unknown"};
    return names[source];
}
