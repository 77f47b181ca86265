#include "analysis/requests/excess.h"

#include "base/stats.h"
#include "infer/roles.h"
#include "profile/passes.h"

enum { MOST_PEERS = 9 };

// A row's times while they are summed.
typedef struct {
    double peers[MOST_PEERS];
    Filling filling;
} Sums;

typedef struct {
    const Profile *profile;
    Excess *excess;
    int64_t number;
    Pass peers[MOST_PEERS]; // nearest first
    Gaps *gaps;
    Interner ids;
    ARRAY(Sums) sums; // as the rows
    uint64_t segment;
    int32_t layers_begun;
    uint32_t last_op_row; // in the pass itself, or NOT_INTERNED
} Comparing;

static void find_pass(void *context, const Pass *pass) {
    Comparing *comparing = context;
    if (pass->number == comparing->number)
        comparing->excess->pass = *pass;
}

// By size, and then by time, since a machine's speed drifts.
static bool is_nearer(const Pass *a, const Pass *b, const Pass *to) {
    int order =
        ORDER(fabs(log(pass_size(a) / pass_size(to))), fabs(log(pass_size(b) / pass_size(to))));
    return order ? order < 0 : llabs(a->number - to->number) < llabs(b->number - to->number);
}

static void consider_peer(void *context, const Pass *pass) {
    Comparing *comparing = context;
    const Pass *own = &comparing->excess->pass;
    size_t *count = &comparing->excess->peers;
    if (!pass->measured || pass->pattern != own->pattern || pass->segment == own->segment ||
        pass->wall <= 0)
        return;
    size_t at = *count;
    *count += *count < MOST_PEERS;
    for (; at && is_nearer(pass, &comparing->peers[at - 1], own); at--) {
        if (at < MOST_PEERS)
            comparing->peers[at] = comparing->peers[at - 1];
    }
    if (at < MOST_PEERS)
        comparing->peers[at] = *pass;
}

static ExcessRow describe(const Comparing *comparing, const Visit *visit, int32_t layer,
                          bool logged) {
    const Excess *excess = comparing->excess;
    const Trace *trace = comparing->profile->trace;
    const Span *edge = visit_is_edge(visit) ? trace_span(trace, visit->call.span) : NULL;
    const Op *op = edge ? NULL : trace_op(trace, visit->call.op);
    ExcessRow row = {layer, .cause = {"unlogged time"}, .logged = logged};
    if (op && logged)
        row.cause = comparing->profile->signatures[op->id].is_tile ? (Label){"attention"}
                                                                   : op_brief_label(op);
    if (edge && edge->name && visit->call.type == EVENT_BEGIN) {
        row.place = label_printf("before %s", edge->name);
    } else if (visit->span) {
        row.place = label_printf("%s", visit->span->name);
    } else if (op) {
        const Outline *outline = excess->structure->patterns.items[excess->pass.pattern].outline;
        Label role =
            visit->slot == NO_SLOT ? (Label){""} : role_label(&outline->slots.items[visit->slot]);
        row.place = label_printf("%s%s", logged ? "" : "before ",
                                 *role.text ? role.text : op_name(op).text);
    }
    return row;
}

// Within a span its name is the place. Without one, the slot is.
static uint32_t row_of(Comparing *comparing, const Visit *visit, bool logged) {
    const Trace *trace = comparing->profile->trace;
    const Span *edge = visit_is_edge(visit) ? trace_span(trace, visit->call.span) : NULL;
    const Span *next = edge && edge->name && visit->call.type == EVENT_BEGIN ? edge : NULL;
    int32_t layer = next && spans_module_of(&trace->spans, next)->is_layer
                        ? comparing->layers_begun++
                        : visit->layer;
    const OpSignature *signature = logged ? &comparing->profile->signatures[visit->call.op] : NULL;
    uintptr_t key[] = {(uintptr_t)layer,
                       visit->span ? (uintptr_t)visit->span->module : (uintptr_t)visit->slot,
                       visit->span && spans_module_of(&trace->spans, visit->span)->depth
                           ? (uintptr_t)visit->span->name
                           : 0,
                       (uintptr_t)(next ? next->name : NULL),
                       !signature           ? 0
                       : signature->is_tile ? 1
                                            : 2 + (uintptr_t)signature->hash};
    uint32_t id = interner_add(&comparing->ids, KEY_OF(key));
    if (id == comparing->sums.count) {
        ARRAY_EXTEND(comparing->sums, id + 1);
        ARRAY_PUSH(comparing->excess->rows, describe(comparing, visit, layer, logged));
    } else if (logged && comparing->segment == comparing->excess->pass.segment &&
               comparing->excess->rows.items[id].ns == 0) {
        comparing->excess->rows.items[id] = describe(comparing, visit, layer, logged);
    }
    return id;
}

// A sample within a call comes with the next visit, and matters only if the call was held up.
static void take_samples(Comparing *comparing, const Visit *visit, uint32_t gap_row) {
    for (GapSample sample; gaps_next(comparing->gaps, visit, &sample);) {
        uint32_t row = !sample.logged                        ? gap_row
                       : sample.function->mode >= MODE_FAULT ? comparing->last_op_row
                                                             : NOT_INTERNED;
        if (row != NOT_INTERNED &&
            sample.time > comparing->excess->pass.end - comparing->excess->pass.wall)
            filling_add(&comparing->sums.items[row].filling, sample.function);
    }
    comparing->last_op_row = NOT_INTERNED;
}

static bool add_visits(void *context, const Segment *segment, const Visit *visits, size_t count) {
    Comparing *comparing = context;
    Excess *excess = comparing->excess;
    bool own = segment->index == excess->pass.segment;
    size_t peer = 0;
    while (peer < excess->peers && comparing->peers[peer].segment != segment->index)
        peer++;
    comparing->layers_begun = segment->index == comparing->segment ? comparing->layers_begun : 0;
    comparing->segment = segment->index;
    for (const Visit *visit = visits; visit < visits + count; visit++) {
        bool compared = own || peer < excess->peers;
        uint32_t gap_row = compared ? row_of(comparing, visit, false) : NOT_INTERNED;
        take_samples(comparing, visit, own ? gap_row : NOT_INTERNED);
        for (int logged = 0; compared && logged <= !visit_is_edge(visit); logged++) {
            uint32_t row = logged ? row_of(comparing, visit, true) : gap_row;
            *(own ? &excess->rows.items[row].ns : &comparing->sums.items[row].peers[peer]) +=
                (double)(logged ? visit->advance - visit->gap : visit->gap);
            comparing->last_op_row = own && logged ? row : NOT_INTERNED;
        }
    }
    return true;
}

// Each peer is scaled to the usual time of this size, so that it gives only its proportions.
static void finish_row(const Comparing *comparing, ExcessRow *row, Sums *sums) {
    const Excess *excess = comparing->excess;
    for (size_t peer = 0; peer < excess->peers; peer++)
        sums->peers[peer] *= excess->usual / (double)comparing->peers[peer].wall;
    row->usual = stats_median(sums->peers, excess->peers);
    Label filling = filling_label(&sums->filling);
    if (!row->logged && *filling.text)
        row->cause = filling;
    else if (*filling.text && sums->filling.usual->name &&
             (double)sums->filling.lead * SAMPLE_PERIOD_NS > excess_row_extra(row) / 2)
        row->cause = label_printf("%s (%s)", row->cause.text, sums->filling.usual->name);
}

static void find_worst_layer(Excess *excess) {
    size_t layers = excess->structure->patterns.items[excess->pass.pattern].outline->layers.count;
    double *extras = alloc_zeroed(layers, sizeof *extras);
    for (const ExcessRow *row = excess->rows.items; row != ARRAY_END(excess->rows); row++) {
        if (row->layer != NO_LAYER && (size_t)row->layer < layers)
            extras[row->layer] += excess_row_extra(row);
    }
    double extra = (double)excess->pass.wall - excess->usual;
    for (size_t layer = 0; extra > 0 && layer < layers; layer++) {
        if (extras[layer] > fmax(extra / 2, excess->worst_layer_extra)) {
            excess->worst_layer = (int32_t)layer;
            excess->worst_layer_extra = extras[layer];
        }
    }
    free(extras);
}

static int by_extra(const void *a, const void *b) {
    return ORDER(excess_row_extra(b), excess_row_extra(a));
}

Excess excess_new(const Profile *profile, const Structure *structure, int64_t number) {
    Excess excess = {structure, .usual = NAN, .worst_layer = NO_LAYER};
    Comparing comparing = {profile, &excess, number, .last_op_row = NOT_INTERNED};

    passes_show(structure, find_pass, &comparing);
    if (excess.pass.segment)
        passes_show(structure, consider_peer, &comparing);
    if (excess.peers)
        excess.usual =
            latency_usual(&structure->patterns.items[excess.pass.pattern].latency, &excess.pass);
    if (isnan(excess.usual))
        return excess;
    comparing.gaps = gaps_new(profile, structure);
    walk_route(&structure->route, add_visits, &comparing);
    for (size_t i = 0; i < excess.rows.count; i++)
        finish_row(&comparing, &excess.rows.items[i], &comparing.sums.items[i]);
    ARRAY_SORT(excess.rows, by_extra);
    find_worst_layer(&excess);
    free(comparing.gaps);
    free(comparing.sums.items);
    interner_free(&comparing.ids);
    return excess;
}

void excess_free(Excess *excess) {
    free(excess->rows.items);
}
