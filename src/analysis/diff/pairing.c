#include "analysis/diff/pairing.h"

// The share of their calls that two patterns have in common.
static double likeness(const Snapshot *const sides[SIDES], int before, int after) {
    const SnapshotPattern *a = &sides[BEFORE]->patterns.items[before];
    const SnapshotPattern *b = &sides[AFTER]->patterns.items[after];
    if (a->steady != b->steady)
        return -1;
    Interner ops = {0};
    // Calls per pass, by what stays the same of an op when its batch, length or library changes.
    ARRAY(struct { double calls[SIDES]; }) counts = {0};
    for (int side = BEFORE; side < SIDES; side++) {
        FOR_EACH (entry, sides[side]->entries) {
            const Op *op = entry->op;
            if (entry->pattern != (side == BEFORE ? before : after) ||
                op->op_class == CLASS_REORDER)
                continue;
            uint32_t key[] = {op->op_class, op->problem.batched ? 0 : op->problem.invariant};
            uint32_t id = interner_add(&ops, KEY_OF(key));
            ARRAY_EXTEND(counts, id + 1);
            counts.items[id].calls[side] +=
                (double)entry->steady.calls / (side == BEFORE ? a : b)->passes;
        }
    }
    double common = 0;
    double either = 0;
    FOR_EACH (op, counts) {
        common += fmin(op->calls[BEFORE], op->calls[AFTER]);
        either += fmax(op->calls[BEFORE], op->calls[AFTER]);
    }
    free(counts.items);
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
    AUTO_FREE double *scores =
        alloc_zeroed((size_t)counts[BEFORE] * (size_t)counts[AFTER], sizeof *scores);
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
    return pairs;
}
