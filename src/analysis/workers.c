#include "analysis/workers.h"

#include "base/stats.h"
#include "profile/passes.h"

// Fewer passes or samples give no figure per pass that is worth comparing.
enum { FEWEST_PASSES = 3 };

static double count_passes(BinSet bins, Filter filter) {
    AutoGroups parts = group_by(bins, filter, BY(KEY_PART));
    double passes = 0;
    FOR_EACH (group, parts) {
        const Part *part = group_first(group)->part;
        if (part->segment.pattern != NO_PATTERN && part->segment.phase != PHASE_PARTIAL)
            passes += (double)part->segments;
    }
    return passes;
}

static void add_waits(Worker *worker, BinSet bins, double passes) {
    AutoGroups late = group_by(bins, (Filter){.scope = SCOPE_AFTER_WARM_UP}, BY(KEY_WALL_CLASS));
    double ns = late.all.cost.samples ? 0 : NAN;
    *worker = (Worker){worker->process,
                       worker->threads,
                       worker->passes,
                       worker->mean,
                       cost_elapsed(late.all.cost) / passes,
                       ns,
                       ns,
                       ns,
                       ns};
    FOR_EACH_POINTER (bin, late.all.bins) {
        if (!bin->function ||
            (bin->type == SLICE_SAMPLE_IN_CALL && !function_holds_up(bin->function)))
            continue;
        ns = bin_sampled(bin) / passes;
        worker->communication += bin->wall_class == WALL_COMMUNICATION ? ns : 0;
        worker->data += bin->wall_class == WALL_DATA ? ns : 0;
        worker->without_cpu += bin->function->mode == MODE_PREEMPTED ? ns : 0;
        worker->gil += bin->function->mode == MODE_GIL ? ns : 0;
    }
}

static Worker worker_of(const Structure *structure, const Group *group) {
    const Process *process = group_first(group)->part->segment.thread->process;
    const Pattern *main = structure_counted_main(structure);
    bool has_passes = structure_knows_passes(structure);
    double late =
        has_passes ? count_passes(group->bins, (Filter){.scope = SCOPE_AFTER_WARM_UP}) : 0;
    Worker worker = {process,
                     fmax(1, (double)process->workers),
                     has_passes ? count_passes(group->bins, (Filter){0}) : NAN,
                     NAN,
                     NAN,
                     NAN,
                     NAN,
                     NAN,
                     NAN};
    if (main)
        worker.mean = ratio(cost_elapsed(bins_cost(group->bins, pattern_filter(main))),
                            count_passes(group->bins, pattern_filter(main)));
    if (late > 0)
        add_waits(&worker, group->bins, late);
    return worker;
}

static int by_rank(const void *left, const void *right) {
    const Process *a = ((const Worker *)left)->process;
    const Process *b = ((const Worker *)right)->process;
    int order = ORDER(!a->workers, !b->workers);
    order = order ? order
                  : ORDER(isnan(a->rank) ? INFINITY : a->rank, isnan(b->rank) ? INFINITY : b->rank);
    return order ? order : ORDER(a->index, b->index);
}

Workers workers_new(const Structure *structure) {
    Workers workers = {0};
    AutoGroups processes = group_by(structure->bins.all, (Filter){0}, BY(KEY_WORKER));
    FOR_EACH (group, processes) {
        const Process *process = group_first(group)->part->segment.thread->process;
        if (!process->pid)
            continue;
        ARRAY_PUSH(workers.all, worker_of(structure, group));
        workers.working += process->workers > 0;
    }
    ARRAY_SORT(workers.all, by_rank);
    return workers;
}

void workers_free(Workers *workers) {
    free(workers->all.items);
}

typedef struct {
    const Process *process;
    int pattern;
    Sketch walls;
} PassesOfProcess;

static void add_pass(void *context, const Pass *pass) {
    PassesOfProcess *own = context;
    if (pass->measured && pass->pattern == own->pattern && pass->thread->process == own->process)
        sketch_add(&own->walls, MAX(0, pass->wall));
}

double worker_median_pass(const Structure *structure, const Worker *worker) {
    PassesOfProcess own = {
        worker->process, (int)(structure->main - structure->patterns.items), {0}};
    passes_show(structure, add_pass, &own);
    AUTO(sketch_free) Sketch walls = own.walls;
    return sketch_median(&walls);
}

static int by_communication(const void *a, const void *b) {
    return ORDER((*(const Worker *const *)a)->communication,
                 (*(const Worker *const *)b)->communication);
}

const Worker *workers_straggler(const Workers *workers, const Worker **others) {
    AUTO_FREE ARRAY(const Worker *) ranks = {0};
    FOR_EACH (worker, workers->all) {
        if (worker->passes > FEWEST_PASSES && worker->communication >= 0 &&
            (!isnan(worker->process->rank) || worker->communication > 0))
            ARRAY_PUSH(ranks, worker);
    }
    if (ranks.count < 2)
        return NULL;
    ARRAY_SORT(ranks, by_communication);
    *others = ranks.items[(ranks.count + 1) / 2];
    return ranks.items[0];
}
