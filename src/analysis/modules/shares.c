#include "analysis/modules/shares.h"

typedef struct {
    const Trace *trace;
    bool steady_only;
    uint16_t file;
    Interner ids;
    OpShares shares;
} Sharing;

static bool share_calls(void *context, const Segment *segment, const Visit *visits, size_t count) {
    Sharing *sharing = context;
    for (const Visit *visit = visits; visit < visits + count; visit++) {
        const Event *call = &visit->call;
        if (visit_is_edge(visit) || (sharing->steady_only && !segment->steady))
            continue;
        const char *module = module_key(&sharing->trace->spans, visit);
        uintptr_t key[] = {call->op, (uintptr_t)module};
        uint32_t id = interner_add(&sharing->ids, KEY_OF(key));
        if (id == sharing->shares.count)
            ARRAY_PUSH(sharing->shares, (OpShare){trace_op(sharing->trace, call->op), module,
                                                  .first_ns = call->duration,
                                                  .first_seen = {sharing->file, call->line}});
        sketch_add(&sharing->shares.items[id].time, call->duration);
        if (segment->steady)
            tally_add(&sharing->shares.items[id].steady, (Tally){1, call->duration});
    }
    return true;
}

OpShares shares_new(const Profile *profile, bool steady_only) {
    Sharing sharing = {.trace = profile->trace, .steady_only = steady_only};
    for (size_t i = 0; i < profile->structures.count; i++) {
        sharing.file = profile->structures.items[i].thread->process->file;
        walk_route(&profile->structures.items[i].route, share_calls, &sharing);
    }
    interner_free(&sharing.ids);
    return sharing.shares;
}

void shares_free(OpShares *shares) {
    for (size_t i = 0; i < shares->count; i++)
        sketch_free(&shares->items[i].time);
    free(shares->items);
}
