#include "profile/profile.h"

#include "base/stats.h"
#include "profile/reorders.h"

Bin profile_op_bin(const Profile *profile, const Op *op) {
    static const Part WHOLE_LOG = {.segment.pattern = NO_PATTERN};
    return (Bin){.op = op,
                 .type = SLICE_CALL,
                 .purpose = profile->purposes[op->id],
                 .part = &WHOLE_LOG,
                 .wall_class =
                     (uint8_t)(profile->signatures ? signature_class(profile->signatures, op)
                                                   : op->op_class)};
}

// The bins borrow the ops' distributions.
static void take_totals(Profile *profile) {
    const Trace *trace = profile->trace;
    profile->totals = alloc_zeroed(trace_op_count(trace), sizeof(Bin));
    for (size_t id = 0; id < trace_op_count(trace); id++) {
        const OpTotals *totals = &trace->totals.items[id];
        Bin *bin = &profile->totals[id];
        if (!totals->time.count)
            continue;
        *bin = profile_op_bin(profile, trace_op(trace, id));
        bin->cost = (Cost){totals->time.count, totals->time.total, totals->time.total, .gap = 0};
        bin->durations = totals->time;
        bin->first_seen = totals->first_seen;
        bin->first_ns = totals->first_ns;
        ARRAY_PUSH(profile->bins, bin);
    }
}

static bool has_events(const Stream *stream) {
    return stream->logged.calls || stream->span_events;
}

static void add_silent_stream(Profile *profile) {
    static Process nobody;
    static Stream empty;
    static Thread none = {&empty, &nobody, .tid = 0};
    static Thread *threads = &none;
    empty = (Stream){.name = "", .threads = {&threads, 1, 1}};
    const Stream *stream = &empty;
    FOR_EACH_POINTER (other, profile->trace->streams)
        stream = stream == &empty && !has_events(other) ? other : stream;
    structure_find(&profile->silent, profile, stream);
    structure_measure(&profile->silent);
    profile->main = &profile->silent;
}

// Any stream can show that an op is a tile, so all are searched before one is measured.
static void take_streams(Profile *profile) {
    const Trace *trace = profile->trace;
    profile->signatures = signatures_new(trace);
    ARRAY_EXTEND(profile->structures, trace->streams.count);
    profile->structures.count = 0;
    FOR_EACH_POINTER (stream, trace->streams) {
        if (has_events(stream))
            structure_find(&profile->structures.items[profile->structures.count++], profile,
                           stream);
    }
    FOR_EACH (structure, profile->structures) {
        structure_measure(structure);
        for (size_t bin = 0; bin < structure->bins.all.count; bin++)
            ARRAY_PUSH(profile->bins, structure->bins.all.items[bin]);
        if (!profile->main || structure->stream->logged.ns > profile->main->stream->logged.ns)
            profile->main = structure;
    }
}

Profile *profile_new(const Trace *trace, ProfileOptions options) {
    Profile *profile = alloc_zeroed(1, sizeof *profile);
    profile->trace = trace;
    profile->options = options;
    profile->purposes = reorders_classify(trace);
    profile->spool = alloc_zeroed(1, sizeof(Spool));
    profile->texts = alloc_zeroed(1, sizeof(Interner));
    if (trace->keeps_calls)
        take_streams(profile);
    else
        take_totals(profile);
    if (!profile->main)
        add_silent_stream(profile);
    return profile;
}

void profile_free(Profile *profile) {
    if (!profile)
        return;
    FOR_EACH (structure, profile->structures)
        structure_free(structure);
    structure_free(&profile->silent);
    spool_free(profile->spool);
    interner_free(profile->texts);
    FREE_ALL(profile->structures.items, profile->bins.items, profile->totals, profile->signatures,
             profile->purposes, profile->spool, profile->texts, profile);
}

const char *profile_text(const Profile *profile, const char *format, ...) {
    AutoText text = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&text, format, arguments);
    va_end(arguments);
    return interner_key(profile->texts, interner_add(profile->texts, text_slice(&text)));
}

double profile_passes_of(const Profile *profile, const Pattern *pattern) {
    double passes = 0;
    FOR_EACH (structure, profile->structures) {
        FOR_EACH (other, structure->patterns)
            passes += other->kind == pattern->kind ? (double)other->pass_wall.count : 0;
    }
    return passes;
}

double profile_steady_passes(const Profile *profile) {
    double passes = 0;
    FOR_EACH (structure, profile->structures)
        passes += structure_knows_passes(structure) && !structure->route.unexplained_is_steady
                      ? (double)structure->phase_counts[PHASE_STEADY]
                      : NAN;
    return passes > 0 ? passes : NAN;
}

double profile_seen_share(const Profile *profile) {
    const Structure *main = profile->main;
    Cost cost =
        bins_cost(main->bins.all, (Filter){structure_scope(main, SCOPE_WORK), .pattern = NULL});
    return structure_has_clock(main) ? 1 - ratio(cost.unknown, cost_attributed(cost)) : NAN;
}
