#include "analysis/diff/diff.h"

#include "analysis/differences.h"
#include "model/cost.h"

// A slowdown fails the gate when it adds this share to the logged time.
static const double GATE_SHARE = 0.02;

// The share of calls by which two runs may differ and still be the same work.
static const double MIX_TOLERANCE = 0.1;

// The entries of one problem that have one label.
typedef struct {
    uint32_t label;
    uint32_t problem;
    double ns[SIDES];
    bool present[SIDES];
} Bucket;

// Per side, the costliest of a problem's buckets that the other side lacks.
typedef struct {
    const Bucket *alone[SIDES];
} Leftovers;

// An entry that has calls.
typedef struct {
    const Entry *entry;
    int side;
    uint32_t bucket;
    uint32_t shape;
} Member;

typedef struct {
    Diff *diff;
    ARRAY(Member) members;
    Interner problems;
    Interner bucket_ids;
    ARRAY(Bucket) buckets;
    Text text;
} Matching;

static uint32_t problem_of(Matching *matching, const Entry *entry) {
    const Op *op = entry->op;
    // A tile is matched as the product that it is, which is all that older reports know of it.
    bool is_tile = op->op_class == CLASS_MATMUL &&
                   string_is(entry->values[KEY_CLASS], class_name(CLASS_ATTENTION));
    bool one_kind = (is_tile || string_is(entry->values[KEY_CLASS], class_name(CLASS_MATMUL))) &&
                    op->op_kind != KIND_GATED_MLP;
    uint64_t place = 0;
    for (size_t key = OP_KEY_COUNT; key < KEY_COUNT; key++)
        place = hash_combine(place, hash_slice(slice_of(entry->values[key])));
    bool alg_matters = op->op_class != CLASS_CONVOLUTION && op->op_class != CLASS_SOFTMAX &&
                       op->op_class != CLASS_ATTENTION;
    uint64_t facts[] = {hash_slice(slice_of(one_kind ? "" : op->kind)),
                        hash_slice(slice_of(alg_matters ? entry->values[KEY_ALG] : "")),
                        op->direction, op->problem.identity, place};
    return interner_add(&matching->problems, KEY_OF(facts));
}

static uint32_t label_of(Matching *matching, const Entry *entry) {
    const KeyList *by = &matching->diff->by;
    text_truncate(&matching->text, 0);
    for (size_t i = 0; i < by->count; i++) {
        if (*entry->values[by->keys[i]])
            text_join(&matching->text, " ", "%s", entry->values[by->keys[i]]);
    }
    return interner_add(&matching->diff->labels,
                        matching->text.length ? text_slice(&matching->text) : slice_of("(none)"));
}

static void fill_buckets(Matching *matching, int side) {
    FOR_EACH (entry, matching->diff->sides[side]->entries) {
        if (!entry->all.calls)
            continue;
        uint32_t key[] = {label_of(matching, entry), problem_of(matching, entry)};
        uint32_t id = interner_add(&matching->bucket_ids, KEY_OF(key));
        ARRAY_PUSH(matching->members, (Member){entry, side, id, 0});
        ARRAY_EXTEND(matching->buckets, id + 1);
        Bucket *bucket = &matching->buckets.items[id];
        bucket->label = key[0];
        bucket->problem = key[1];
        bucket->ns[side] += (double)entry->all.ns;
        bucket->present[side] = true;
    }
}

// A problem that moved from one label to another gets a row that names both.
static uint32_t row_label(Matching *matching, const Bucket *bucket, const Leftovers *leftovers) {
    const Bucket *const *alone = leftovers[bucket->problem].alone;
    if (bucket->present[BEFORE] == bucket->present[AFTER] || !alone[BEFORE] || !alone[AFTER])
        return bucket->label;
    Interner *labels = &matching->diff->labels;
    text_truncate(&matching->text, 0);
    text_printf(&matching->text, "%s -> %s", interner_key(labels, alone[BEFORE]->label),
                interner_key(labels, alone[AFTER]->label));
    return interner_add(labels, text_slice(&matching->text));
}

static void count_entry(Change *change, int side, const Entry *entry) {
    change->calls[side] += (double)entry->all.calls;
    change->total[side] += (double)entry->all.ns;
    change->steady_calls[side] += (double)entry->steady.calls;
}

static void place_entries(Matching *matching) {
    Diff *diff = matching->diff;
    AUTO_FREE Leftovers *leftovers =
        alloc_zeroed(interner_count(&matching->problems), sizeof *leftovers);
    FOR_EACH (bucket, matching->buckets) {
        int side = bucket->present[AFTER];
        const Bucket **alone = &leftovers[bucket->problem].alone[side];
        if (!bucket->present[!side] && (!*alone || bucket->ns[side] > (*alone)->ns[side]))
            *alone = bucket;
    }
    AUTO(interner_free) Interner row_ids = {0};
    AUTO(interner_free) Interner shape_ids = {0};
    FOR_EACH (member, matching->members) {
        const Entry *entry = member->entry;
        int side = member->side;
        const Bucket *bucket = &matching->buckets.items[member->bucket];
        uint32_t label = row_label(matching, bucket, leftovers);
        uint32_t key[] = {interner_add(&row_ids, KEY_OF(label)), bucket->problem};
        member->shape = interner_add(&shape_ids, KEY_OF(key));
        ARRAY_EXTEND(diff->rows, key[0] + 1);
        ARRAY_EXTEND(diff->shapes, member->shape + 1);
        DiffShape *shape = &diff->shapes.items[member->shape];
        shape->row = key[0];
        diff->rows.items[key[0]].label = interner_key(&diff->labels, label);
        diff->rows.items[key[0]].replaces = label != bucket->label;
        const Entry *main = shape->main[side];
        if (!main || entry->steady.ns > main->steady.ns ||
            (entry->steady.ns == main->steady.ns && entry->all.ns > main->all.ns))
            shape->main[side] = entry;
        count_entry(&shape->change, side, entry);
        count_entry(&diff->rows.items[key[0]].change, side, entry);
        count_entry(&diff->logged, side, entry);
    }
}

// Without passes, the calls of the problems that both sides have can measure a run's length: when
// they come in the same proportions, and are nearly all that one of the sides does.
static void measure_shared_work(Diff *diff) {
    double *shared = diff->shared_calls;
    double disagreement = 0;
    for (size_t i = 0; i < diff->shapes.count; i++) {
        const double *calls = diff->shapes.items[i].change.steady_calls;
        for (int side = BEFORE; side < SIDES; side++)
            shared[side] += calls[!side] > 0 ? calls[side] : 0;
    }
    FOR_EACH (shape, diff->shapes) {
        const double *calls = shape->change.steady_calls;
        if (calls[BEFORE] > 0 && calls[AFTER] > 0)
            disagreement += fabs(calls[BEFORE] / shared[BEFORE] - calls[AFTER] / shared[AFTER]);
    }
    const double *all = diff->logged.steady_calls;
    diff->same_work =
        shared[BEFORE] > 0 && disagreement <= MIX_TOLERANCE &&
        fmax(shared[BEFORE] / all[BEFORE], shared[AFTER] / all[AFTER]) >= 1 - MIX_TOLERANCE;
}

// What brings a side's totals to the length of the run before, or 0 when that is unknown.
static double length_factor(const Diff *diff, int side) {
    return diff->same_work ? diff->shared_calls[BEFORE] / diff->shared_calls[side] : 0;
}

// Per pass, entries add up, with each pattern weighted by its count in the baseline.
// Per call, a problem of both sides is weighed by its calls
// before, so that a changed mix is not taken for a changed speed.
static void add_steady_times(const Matching *matching) {
    Diff *diff = matching->diff;
    FOR_EACH (member, matching->members) {
        const Entry *entry = member->entry;
        int side = member->side;
        if (!entry->steady.calls)
            continue;
        DiffShape *shape = &diff->shapes.items[member->shape];
        const double *calls = shape->change.steady_calls;
        double passes = diff->sides[side]->patterns.items[entry->pattern].passes;
        double periods = isnan(passes) ? (double)entry->steady.calls : passes;
        double factor = calls[!side] > 0 ? calls[BEFORE] / calls[side] : length_factor(diff, side);
        double scale = diff->per_pass ? pairs_lookup(&diff->pairs, side, entry->pattern)->weight
                                      : periods * factor;
        Change *changes[] = {&shape->change, &diff->rows.items[shape->row].change, &diff->logged};
        for (size_t c = 0; scale > 0 && c < COUNT_OF(changes); c++) {
            change_add_series(changes[c], side, &entry->series, (double)entry->steady.ns / periods,
                              scale);
            bool counts = calls[!side] > 0 ? side == BEFORE : changes[c]->steady_calls[!side] == 0;
            changes[c]->matched_calls += counts ? (double)entry->steady.calls * factor : 0;
        }
    }
}

static void add_wall_time(Diff *diff, int side) {
    const Snapshot *snapshot = diff->sides[side];
    for (int index = 0; index < (int)snapshot->patterns.count; index++) {
        const SnapshotPattern *pattern = &snapshot->patterns.items[index];
        double periods = isnan(pattern->passes) ? diff->logged.steady_calls[side] : pattern->passes;
        double scale = diff->per_pass ? pairs_lookup(&diff->pairs, side, index)->weight
                                      : periods * length_factor(diff, side);
        if (pattern->steady && scale > 0)
            change_add_series(&diff->wall, side, &pattern->wall, pattern->wall.mean, scale);
    }
    diff->wall.steady_calls[side] = 1;
    diff->wall.matched_calls = diff->unlogged.matched_calls = diff->shared_calls[BEFORE];
    double rest = diff->unlogged.steady[side] = diff->wall.steady[side] - diff->logged.steady[side];
    diff->overlaps |= diff->per_pass && fabs(rest * snapshot->passes - snapshot->steady_unlogged) >
                                            GATE_SHARE * snapshot->logged;
}

static void add_pattern(Diff *diff, Pair pair) {
    DiffPattern compared = {0};
    bool timed = !isnan(diff->sides[BEFORE]->elapsed) && !isnan(diff->sides[AFTER]->elapsed);
    for (int side = AFTER; side >= BEFORE; side--) {
        if (pair.patterns[side] == NO_PATTERN)
            continue;
        const SnapshotPattern *pattern = &diff->sides[side]->patterns.items[pair.patterns[side]];
        const Series *series = timed ? &pattern->wall : &pattern->logged;
        compared.name = pattern->name;
        compared.passes[side] = compared.change.steady_calls[side] = pattern->passes;
        change_add_series(&compared.change, side, series, series->mean, 1);
    }
    ARRAY_PUSH(diff->patterns, compared);
}

// Passes are compared only if nearly all the steady work of each run has its match in the other.
static void pair_patterns(Diff *diff) {
    if (isnan(diff->sides[BEFORE]->passes) || isnan(diff->sides[AFTER]->passes))
        return;
    diff->pairs = pairs_find(diff->sides);
    FOR_EACH (pair, diff->pairs) {
        int side = pair->patterns[BEFORE] == NO_PATTERN;
        const SnapshotPattern *pattern = &diff->sides[side]->patterns.items[pair->patterns[side]];
        diff->unpaired |=
            pair->patterns[!side] == NO_PATTERN && pattern->steady &&
            pattern->logged.mean * pattern->passes > GATE_SHARE * diff->sides[side]->logged;
    }
    diff->per_pass = !diff->unpaired;
    for (size_t i = 0; diff->per_pass && diff->pairs.count > 1 && i < diff->pairs.count; i++)
        add_pattern(diff, diff->pairs.items[i]);
}

// How much a change weighs. What only one side has weighs its own time.
static double weight_of(const Change *change) {
    return verdict_is_one_sided(change->verdict) &&
                   change->steady[BEFORE] + change->steady[AFTER] == 0 &&
                   change->steady_calls[BEFORE] + change->steady_calls[AFTER] > 0
               ? change->total[BEFORE] + change->total[AFTER]
               : fabs(change_of(change));
}

static int compare_changes(const Change *a, const Change *b) {
    int order = ORDER(weight_of(b), weight_of(a));
    return order ? order
                 : ORDER(b->total[BEFORE] + b->total[AFTER], a->total[BEFORE] + a->total[AFTER]);
}

static int by_row_and_change(const void *left, const void *right) {
    const DiffShape *a = left;
    const DiffShape *b = right;
    return a->row != b->row ? ORDER(a->row, b->row) : compare_changes(&a->change, &b->change);
}

static int by_change(const void *a, const void *b) {
    return compare_changes(&((const DiffRow *)a)->change, &((const DiffRow *)b)->change);
}

static void judge(Diff *diff) {
    AUTO_FREE Change **changes =
        alloc_zeroed(diff->shapes.count + diff->patterns.count, sizeof(Change *));
    for (size_t i = 0; i < diff->shapes.count; i++)
        changes[i] = &diff->shapes.items[i].change;
    changes_judge(changes, diff->shapes.count, diff->standard);
    for (size_t i = 0; i < diff->rows.count; i++)
        changes[i] = &diff->rows.items[i].change;
    changes_judge(changes, diff->rows.count, diff->standard);
    changes_judge((Change *[]){&diff->logged, &diff->wall}, 2, diff->standard);
    for (size_t i = 0; i < diff->patterns.count; i++)
        changes[i] = &diff->patterns.items[i].change;
    changes_judge(changes, diff->patterns.count, diff->standard);
}

static bool fails_gate(const Diff *diff, const Change *change) {
    return change->verdict == VERDICT_SLOWER &&
           change_of(change) >= GATE_SHARE * diff->logged.steady[BEFORE];
}

// Per pass, or else as a share of the calls that both sides have.
static double calls_lost(const Diff *diff, const Change *change, int side) {
    double calls[SIDES];
    for (int each = BEFORE; each < SIDES; each++)
        calls[each] =
            change->steady_calls[each] /
            (diff->per_pass ? diff->sides[each]->passes : fmax(1, diff->shared_calls[each]));
    return calls[!side] > 0 ? 1 - calls[side] / calls[!side] : 0;
}

static bool has_as_post_op(const Op *host, const Op *op) {
    bool adds = op->op_kind == KIND_SUM || string_is(op->alg, "add");
    return (adds && strstr(host->attrs, "sum")) ||
           (op->op_kind == KIND_SUM && strstr(host->attrs, "binary_add")) ||
           (!op_is_linear(op) &&
            strstr(host->attrs, FORMATTED("%s%s%s", op->kind, *op->alg ? "_" : "", op->alg)));
}

const DiffRow *diff_fused_with(const Diff *diff, const DiffRow *row) {
    int fused = change_of(&row->change) < 0 ? AFTER : BEFORE;
    const Entry *alone = row->shapes->main[!fused];
    if (!alone || calls_lost(diff, &row->change, fused) < MIX_TOLERANCE)
        return NULL;
    FOR_EACH (host, diff->rows) {
        for (const DiffShape *shape = host->shapes; shape < host->shapes + host->shape_count;
             shape++) {
            if (shape->main[fused] && has_as_post_op(shape->main[fused]->op, alone->op) &&
                !(shape->main[!fused] && has_as_post_op(shape->main[!fused]->op, alone->op)))
                return host;
        }
    }
    return NULL;
}

bool diff_idle_differs(const Diff *diff) {
    return diff->per_pass && diff_has_wall(diff) &&
           fabs(snapshot_idle_per_pass(diff->sides[AFTER]) -
                snapshot_idle_per_pass(diff->sides[BEFORE])) >
               diff->standard.threshold * diff->wall.steady[BEFORE];
}

// A product packs and converts by itself. Any other op does more only with other attributes,
// layouts or types, and a fall to a reference kernel is never more work.
static bool can_take_work(const DiffRow *row) {
    const Entry *const *main = row->shapes->main;
    if (!main[BEFORE] || !main[AFTER])
        return true;
    const Op *before = main[BEFORE]->op;
    const Op *after = main[AFTER]->op;
    return (before->is.reference || !after->is.reference) &&
           (op_is_product(after) || ops_differ_in(DIFFERS_IN_ATTRIBUTES, before, after) ||
            ops_differ_in(DIFFERS_IN_LAYOUT, before, after) ||
            ops_differ_in(DIFFERS_IN_TYPES, before, after));
}

// Some calls are gone and the whole is no slower, so the other ops may have been given their work.
static bool work_has_moved(const Diff *diff) {
    bool has_fewer = false;
    FOR_EACH (row, diff->rows)
        has_fewer |= calls_lost(diff, &row->change, AFTER) >= MIX_TOLERANCE &&
                     -change_of(&row->change) >= GATE_SHARE * diff->logged.steady[BEFORE];
    return has_fewer && change_of(diff_whole(diff)) <= 0;
}

// A slower shape counts only if its row as a whole lost as much, not when work merely moved.
static Regression find_regression(const Diff *diff) {
    bool has_moved = work_has_moved(diff);
    FOR_EACH (row, diff->rows) {
        bool fails = fails_gate(diff, &row->change);
        for (size_t i = 0; i < row->shape_count; i++)
            fails |= fails_gate(diff, &row->shapes[i].change);
        if (fails && !(has_moved && can_take_work(row)) &&
            change_of(&row->change) >= GATE_SHARE * diff->logged.steady[BEFORE])
            return (Regression){REGRESSION_IN_PART, row->label};
    }
    FOR_EACH (pattern, diff->patterns) {
        if (pattern->change.verdict == VERDICT_SLOWER &&
            change_of(&pattern->change) * pattern->passes[BEFORE] >=
                GATE_SHARE * diff->logged.steady[BEFORE] * diff->sides[BEFORE]->passes)
            return (Regression){REGRESSION_IN_PART, pattern->name};
    }
    // More logged time with no more wall time is work that the log has only now come to show.
    bool wall_known = diff->wall.verdict != VERDICT_TOO_FEW;
    const Change *whole = wall_known ? &diff->wall : &diff->logged;
    return (Regression){whole->verdict != VERDICT_SLOWER ? REGRESSION_NONE
                        : wall_known                     ? REGRESSION_IN_WALL
                                                         : REGRESSION_IN_LOGGED,
                        NULL};
}

Diff diff_new(const Snapshot *before, const Snapshot *after, const KeyList *by, double threshold) {
    Diff diff = {
        .sides = {before, after},
        .by = by->count ? *by : (KeyList){{KEY_KIND}, 1},
        .standard = {threshold, before->runs && after->runs},
    };
    pair_patterns(&diff);
    Matching matching = {.diff = &diff};
    for (int side = BEFORE; side < SIDES; side++)
        fill_buckets(&matching, side);
    place_entries(&matching);
    measure_shared_work(&diff);
    add_steady_times(&matching);
    for (int side = BEFORE; side < SIDES; side++)
        add_wall_time(&diff, side);
    judge(&diff);
    if (diff.per_pass)
        diff.classes = unlogged_compare(diff.sides, diff.standard);
    ARRAY_SORT(diff.shapes, by_row_and_change);
    for (size_t i = diff.shapes.count; i-- > 0;) {
        DiffRow *row = &diff.rows.items[diff.shapes.items[i].row];
        row->shapes = &diff.shapes.items[i];
        row->shape_count++;
    }
    ARRAY_SORT(diff.rows, by_change);
    if (diff.rows.count)
        diff.regression = find_regression(&diff);

    free(matching.members.items);
    free(matching.buckets.items);
    text_free(&matching.text);
    interner_free(&matching.problems);
    interner_free(&matching.bucket_ids);
    return diff;
}

void diff_free(Diff *diff) {
    FREE_ALL(diff->pairs.items, diff->classes.items, diff->patterns.items, diff->rows.items,
             diff->shapes.items);
    interner_free(&diff->labels);
}
