// Costs that should be paid once: creating primitives, and warming up.
#include <sys/param.h>

#include "doctor/checks.h"

void check_creation_cost(Exam *exam) {
    const Trace *trace = exam->trace;
    // A partition's compile time includes the creation of its primitives.
    double ns = (double)MAX(trace->created.ns, trace->compiled.ns);
    double share = ratio(ns, ns + (double)trace_logged(trace).ns);
    if (ns < CREATION_NOTE_MS * 1e6 || share < SHARE(CREATION_NOTE_PCT))
        return;
    Suspects costly = {0};
    for (size_t id = 0; id < trace->creations.count; id++)
        suspects_add(&costly, trace_op(trace, id), trace->creations.items[id].all);
    bool heavy = share >= SHARE(CREATION_WARNING_PCT) && ns >= CREATION_WARNING_S * 1e9;
    exam_report(exam, heavy ? SEVERITY_WARNING : SEVERITY_NOTE, ns,
                "creating primitives took %s, against %s for running them", DURATION(ns),
                DURATION(trace_logged(trace).ns));
    exam_cite_suspects(exam, &costly);
}

static Severity miss_severity(const Exam *exam, const Suspects *misses) {
    return whole_share(exam->steady, misses->all.ns) >= SHARE(MISS_WARNING_PCT) ? SEVERITY_WARNING
                                                                                : SEVERITY_NOTE;
}

// How many new shapes of one op it takes to be a habit, or 0 if this miss came before steady state.
static unsigned habit_for(const Exam *exam, const OpCreations *creations) {
    for (size_t i = 0; creations->misses.calls && i < exam->profile->structures.count; i++) {
        const Structure *structure = &exam->profile->structures.items[i];
        if (structure->stream->file == creations->first_miss.file &&
            creations->first_miss.line > structure->warm_up_until) {
            return structure->main->outline->basis == BASIS_NONE ? NEW_SHAPES_WITHOUT_PASSES
                                                                 : NEW_SHAPES;
        }
    }
    return 0;
}

void check_dynamic_shapes(Exam *exam) {
    const Trace *trace = exam->trace;
    Interner families = {0};
    ARRAY(unsigned) shapes = {0};
    Suspects late = {0};
    const Op *restless = NULL;
    unsigned most = 0;
    for (size_t id = 0; id < trace->creations.count; id++) {
        const Op *op = trace_op(trace, id);
        unsigned habit = habit_for(exam, &trace->creations.items[id]);
        if (!habit)
            continue;
        suspects_add(&late, op, (Tally){1, trace->creations.items[id].first_miss_ns});
        uintptr_t family[] = {(uintptr_t)op->kind, (uintptr_t)op->alg, op->direction,
                              op->problem.invariant};
        uint32_t index = interner_add(&families, KEY_OF(family));
        ARRAY_EXTEND(shapes, index + 1);
        if (op->op_class != CLASS_REORDER && ++shapes.items[index] >= habit &&
            shapes.items[index] > most) {
            most = shapes.items[index];
            restless = op;
        }
    }
    free(shapes.items);
    interner_free(&families);
    if (!restless)
        return;
    exam_report(exam, miss_severity(exam, &late), (double)late.all.ns,
                "%s missed the primitive cache after warm-up, costing %s",
                COUNTED(late.ops, "new shape"), DURATION(late.all.ns));
    CITE(exam, "%s: %s is the last of %u new shapes of that op",
         trace_where(trace, trace->creations.items[restless->id].first_seen).text,
         op_label(restless).text, most);
}

static size_t count_processes(const Trace *trace) {
    size_t count = 0;
    for (size_t i = 0; i < trace->threads.count; i++)
        count += !i || trace->threads.items[i]->process != trace->threads.items[i - 1]->process;
    return count;
}

void check_cache_thrash(Exam *exam) {
    const Trace *trace = exam->trace;
    uint64_t processes = MAX(1, MAX(trace->banners, (uint64_t)count_processes(trace)));
    Suspects repeated = {0};
    for (size_t id = 0; id < trace->creations.count; id++) {
        Tally misses = trace->creations.items[id].misses;
        if (misses.calls < REPEATED_MISSES * processes)
            continue;
        double repeats = 1 - (double)processes / (double)misses.calls;
        suspects_add(&repeated, trace_op(trace, id),
                     (Tally){misses.calls - processes, (int64_t)((double)misses.ns * repeats)});
    }
    if (!repeated.ops)
        return;
    exam_report(exam, miss_severity(exam, &repeated), (double)repeated.all.ns,
                "%s missed the primitive cache again, costing %s", COUNTED(repeated.ops, "op"),
                DURATION(repeated.all.ns));
    const OpCreations *worst = &trace->creations.items[repeated.items[0].op->id];
    CITE(exam, "%s is built %llu times, from %s to %s", op_label(repeated.items[0].op).text,
         (unsigned long long)worst->misses.calls, trace_where(trace, worst->first_seen).text,
         trace_where(trace, worst->last_miss).text);
    CITE(exam, "%llu of the log's %llu creations are such repeats",
         (unsigned long long)repeated.all.calls, (unsigned long long)trace->created.calls);
}

void check_warm_up(Exam *exam) {
    const Trace *trace = exam->trace;
    Suspects slow = {0};
    for (size_t id = 0; id < trace_op_count(trace); id++) {
        const OpTotals *totals = &trace->totals.items[id];
        double median = sketch_median(&totals->time);
        if (totals->time.count >= 4 && !exam->usage->ops[id].outside.calls &&
            (double)totals->first_ns >= WARM_UP_TIMES_MEDIAN * median)
            suspects_add(&slow, trace_op(trace, id),
                         (Tally){1, totals->first_ns - (int64_t)median});
    }
    if (whole_share(exam->working, slow.all.ns) < SHARE(WARM_UP_PCT))
        return;
    double of_logged = fmin(1, ratio((double)slow.all.ns, (double)trace_logged(trace).ns));
    exam_report(exam, SEVERITY_NOTE, (double)slow.all.ns, "first calls add %s to the logged time",
                stake_label((double)slow.all.ns, of_logged).text);
    FOR_EACH (suspect, slow) {
        const OpTotals *totals = &trace->totals.items[suspect->op->id];
        CITE(exam, "%s: %s takes %s at first, and %s in the median",
             trace_where(trace, totals->first_seen).text, op_label(suspect->op).text,
             DURATION(totals->first_ns), DURATION(sketch_median(&totals->time)));
    }
}
