#include "analysis/usage.h"

typedef struct {
    const Trace *trace;
    Usage *usage;
    uint16_t file;
    uint32_t previous;
    bool previous_stamped;
    uint32_t producer; // the latest product, while only its own result has been worked on
    uint64_t *before_steady;
    bool steady_seen;
    int64_t carried; // the gaps before the edges since the last call
} Survey;

// A batch norm with given statistics folds into the convolution, so it does not stand between.
static void track_producer(Survey *survey, const Op *op, const Event *call, OpUsage *usage) {
    bool takes_post_ops = op->op_kind == KIND_CONVOLUTION || op->op_kind == KIND_DECONVOLUTION ||
                          op->op_kind == KIND_INNER_PRODUCT || op->op_kind == KIND_MATMUL;
    if (takes_post_ops) {
        survey->producer = !op->is.blas && op->direction == FORWARD ? call->op : NO_OP;
        return;
    }
    if (survey->producer == NO_OP)
        return;
    bool on_result = op->direction == FORWARD && op->problem.known &&
                     op->problem.src == trace_op(survey->trace, survey->producer)->problem.dst;
    if (on_result && op->op_kind == KIND_ELTWISE) {
        usage->producer = survey->producer;
        tally_add(&usage->fusable, (Tally){1, call->duration});
    }
    if (!on_result || (op->op_kind != KIND_REORDER && op->op_kind != KIND_BATCH_NORM))
        survey->producer = NO_OP;
}

static void add_steady(Survey *survey, const Visit *visit) {
    const Event *call = &visit->call;
    OpUsage *usage = &survey->usage->ops[call->op];
    const char *module = visit_module(&survey->trace->spans, visit);
    if (!usage->steady.count) {
        usage->first_steady_ns = call->duration;
        usage->steady_spot = (Spot){survey->file, call->line};
        usage->module = module;
    }
    usage->has_other_modules |= module != usage->module;
    sketch_add(&usage->steady, call->duration);
    int64_t gap = visit->gap + survey->carried;
    survey->carried = 0;
    usage->gaps += gap;
    survey->usage->steady_gaps += visit->gap;
    survey->usage->steady_wall += visit->advance;
    if (gap > usage->longest_gap && survey->previous != NO_OP) {
        usage->longest_gap = gap;
        usage->longest_gap_spot = (Spot){survey->file, call->line};
        usage->before_longest_gap = survey->previous;
        usage->gap_is_spread = !survey->previous_stamped;
    }
    track_producer(survey, trace_op(survey->trace, call->op), call, usage);
}

static bool survey_visits(void *context, const Segment *segment, const Visit *visits,
                          size_t count) {
    Survey *survey = context;
    survey->steady_seen |= segment->steady;
    for (const Visit *visit = visits; visit < visits + count; visit++) {
        if (!survey->steady_seen)
            *survey->before_steady = visit->call.line;
        if (visit_is_edge(visit)) {
            survey->usage->steady_wall += segment->steady ? visit->advance : 0;
            survey->usage->steady_gaps += segment->steady ? visit->gap : 0;
            survey->carried += segment->steady ? visit->gap : 0;
            continue;
        }
        if (segment->steady)
            add_steady(survey, visit);
        else if (segment->pattern == NO_PATTERN)
            tally_add(&survey->usage->ops[visit->call.op].outside,
                      (Tally){1, visit->call.duration});
        survey->previous = visit->call.op;
        survey->previous_stamped = visit->call.stamped;
    }
    return true;
}

Usage usage_new(const Profile *profile) {
    size_t count = trace_op_count(profile->trace);
    Usage usage = {.ops = alloc_zeroed(count, sizeof(OpUsage)),
                   .count = count,
                   .calls_before_steady =
                       alloc_zeroed(profile->structures.count, sizeof(uint64_t))};
    for (size_t i = 0; i < profile->structures.count; i++) {
        const Structure *structure = &profile->structures.items[i];
        Survey survey = {profile->trace,
                         &usage,
                         structure->thread->process->file,
                         NO_OP,
                         false,
                         NO_OP,
                         .before_steady = &usage.calls_before_steady[i]};
        walk_route(&structure->route, survey_visits, &survey);
    }
    for (const OpUsage *op = usage.ops; op < usage.ops + count; op++)
        tally_add(&usage.steady, (Tally){op->steady.count, op->steady.total});
    return usage;
}

void usage_free(Usage *usage) {
    for (size_t i = 0; i < usage->count; i++)
        sketch_free(&usage->ops[i].steady);
    free(usage->ops);
    free(usage->calls_before_steady);
}
