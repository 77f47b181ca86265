#include "analysis/diff/pairing.h"

#include "base/stats.h"

typedef ARRAY(double) Counts;

// Calls per pass, by what stays the same of an op when its batch, length or library changes.
static Counts count_ops(const Snapshot *snapshot, int pattern, Interner *ops) {
    Counts counts = {0};
    FOR_EACH (entry, snapshot->entries) {
        if (entry->pattern != pattern || entry->op->op_class == CLASS_REORDER)
            continue;
        uint32_t key[] = {entry->op->op_class,
                          entry->op->problem.batched ? 0 : entry->op->problem.invariant};
        uint32_t id = interner_add(ops, KEY_OF(key));
        ARRAY_EXTEND(counts, id + 1);
        counts.items[id] += (double)entry->steady.calls / snapshot->patterns.items[pattern].passes;
    }
    return counts;
}

// The share of their calls that two patterns have in common.
static double likeness(const Snapshot *const sides[SIDES], int before, int after) {
    const SnapshotPattern *a = &sides[BEFORE]->patterns.items[before];
    const SnapshotPattern *b = &sides[AFTER]->patterns.items[after];
    if (a->steady != b->steady)
        return -1;
    Interner ops = {0};
    Counts counts[SIDES] = {count_ops(sides[BEFORE], before, &ops), {0}};
    counts[AFTER] = count_ops(sides[AFTER], after, &ops);
    ARRAY_EXTEND(counts[BEFORE], interner_count(&ops));
    ARRAY_EXTEND(counts[AFTER], interner_count(&ops));
    double common = 0;
    double either = 0;
    for (size_t id = 0; id < interner_count(&ops); id++) {
        common += fmin(counts[BEFORE].items[id], counts[AFTER].items[id]);
        either += fmax(counts[BEFORE].items[id], counts[AFTER].items[id]);
    }
    free(counts[BEFORE].items);
    free(counts[AFTER].items);
    interner_free(&ops);
    // Passes that log nothing have only their names to go by.
    bool same_name = string_is(a->name, b->name);
    return either > 0 ? common / either + (same_name ? 1e-6 : 0) : same_name;
}

const Pair *pairs_lookup(const Pairs *pairs, int side, int pattern) {
    FOR_EACH (pair, *pairs) {
        if (pair->patterns[side] == pattern)
            return pair;
    }
    return NULL;
}

double pairs_weight(const Pairs *pairs, int side, int pattern) {
    const Pair *pair = pairs_lookup(pairs, side, pattern);
    return pair ? pair->weight : 0;
}

static void add_pair(Pairs *pairs, const Snapshot *const sides[SIDES], int before, int after) {
    const Snapshot *side = sides[before == NO_PATTERN];
    const SnapshotPattern *pattern = &side->patterns.items[before == NO_PATTERN ? after : before];
    ARRAY_PUSH(*pairs,
               (Pair){{before, after}, pattern->steady ? pattern->passes / side->passes : 0});
}

static size_t count_steady(const Snapshot *snapshot) {
    size_t count = 0;
    FOR_EACH (pattern, snapshot->patterns)
        count += pattern->steady;
    return count;
}

// The likest go together first. Two runs of one pattern each are that model, whatever they log.
Pairs pairs_find(const Snapshot *const sides[SIDES]) {
    int counts[SIDES] = {(int)sides[BEFORE]->patterns.count, (int)sides[AFTER]->patterns.count};
    bool lone = count_steady(sides[BEFORE]) == 1 && count_steady(sides[AFTER]) == 1;
    double *scores = alloc_zeroed((size_t)counts[BEFORE] * (size_t)counts[AFTER], sizeof *scores);
    for (int cell = 0; cell < counts[BEFORE] * counts[AFTER]; cell++)
        scores[cell] = likeness(sides, cell / counts[AFTER], cell % counts[AFTER]);
    Pairs pairs = {0};
    for (int best = 0; best >= 0;) {
        best = -1;
        for (int cell = 0; cell < counts[BEFORE] * counts[AFTER]; cell++) {
            bool fits =
                scores[cell] >= 0 && (lone || scores[cell] > 0.01 ||
                                      !sides[BEFORE]->patterns.items[cell / counts[AFTER]].steady);
            if (fits && (best < 0 || scores[cell] > scores[best]) &&
                !pairs_lookup(&pairs, BEFORE, cell / counts[AFTER]) &&
                !pairs_lookup(&pairs, AFTER, cell % counts[AFTER]))
                best = cell;
        }
        if (best >= 0)
            add_pair(&pairs, sides, best / counts[AFTER], best % counts[AFTER]);
    }
    for (int side = BEFORE; side < SIDES; side++) {
        for (int pattern = 0; pattern < counts[side]; pattern++) {
            if (!pairs_lookup(&pairs, side, pattern))
                add_pair(&pairs, sides, side == BEFORE ? pattern : NO_PATTERN,
                         side == AFTER ? pattern : NO_PATTERN);
        }
    }
    free(scores);
    return pairs;
}
