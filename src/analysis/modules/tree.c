#include "analysis/modules/tree.h"

#include "base/stats.h"

enum { FEWEST_SAMPLES = 5 };

// A module's own work in one pattern.
typedef struct {
    int32_t module;
    uint32_t first_child; // these two are an index plus one, or 0
    uint32_t next_sibling;
    uint32_t last_child;
    double calls;
    double wall;
    double logged;
    const Op *op; // with most of the logged time, by a running majority vote
    double lead;
    Filling filling;
} Node;

typedef struct {
    const Profile *profile;
    const Structure *structure;
    Gaps *gaps;
    ModuleTree *trees;
    Interner ids;
    ARRAY(Node) nodes;
    uint32_t roots[MOST_PATTERNS];
    uint64_t segment;
    bool timed;
} Growing;

static uint32_t node_of(Growing *growing, int pattern, int32_t module) {
    int32_t key[] = {pattern, module};
    uint32_t id = interner_add(&growing->ids, KEY_OF(key));
    if (id < growing->nodes.count)
        return id;
    ARRAY_PUSH(growing->nodes, (Node){.module = module});
    key[1] = growing->profile->trace->spans.modules.items[module].parent;
    uint32_t outer = interner_find(&growing->ids, KEY_OF(key));
    if (outer == NOT_INTERNED) {
        growing->roots[pattern] = id;
    } else {
        Node *parent = &growing->nodes.items[outer];
        *(parent->last_child ? &growing->nodes.items[parent->last_child - 1].next_sibling
                             : &parent->first_child) = id + 1;
        parent->last_child = id + 1;
    }
    return id;
}

static void add_visit(Growing *growing, Node *node, const Visit *visit) {
    double busy = (double)(visit->advance - visit->gap);
    node->wall += (double)visit->advance;
    node->logged += busy;
    if (visit_is_edge(visit)) {
        growing->timed |= visit->call.stamped;
        node->calls += visit->call.type != EVENT_BEGIN;
        return;
    }
    const Op *op = trace_op(growing->profile->trace, visit->call.op);
    const OpSignature *signatures = growing->profile->signatures;
    if (op->is.helper && node->op)
        return;
    bool same = node->op && (signatures[op->id].hash == signatures[node->op->id].hash ||
                             (signatures[op->id].is_tile && signatures[node->op->id].is_tile));
    node->lead += same ? busy : -busy;
    if (!node->op || node->op->is.helper || node->lead < 0) {
        node->op = op;
        node->lead = fabs(node->lead);
    }
}

static bool add_visits(void *context, const Segment *segment, const Visit *visits, size_t count) {
    Growing *growing = context;
    bool counts = segment->pattern != NO_PATTERN &&
                  (segment->typical ||
                   (segment->type == SEGMENT_PASS &&
                    !growing->structure->patterns.items[segment->pattern].pass_wall.count));
    if (counts && segment->index != growing->segment)
        growing->trees[segment->pattern].passes++;
    growing->segment = segment->index;
    for (const Visit *visit = visits; visit < visits + count; visit++) {
        uint32_t id = counts && visit->span
                          ? node_of(growing, segment->pattern, visit->span->module)
                          : NOT_INTERNED;
        Node *node = id == NOT_INTERNED ? NULL : &growing->nodes.items[id];
        for (GapSample sample; gaps_next(growing->gaps, visit, &sample);) {
            if (node && !sample.logged)
                filling_add(&node->filling, sample.function);
        }
        if (node)
            add_visit(growing, node, visit);
    }
    return true;
}

static Label describe_own_work(const Growing *growing, const Node *node) {
    if (!node->op || (node->filling.count >= FEWEST_SAMPLES && node->logged < node->wall / 3))
        return node->filling.count >= FEWEST_SAMPLES ? filling_label(&node->filling) : (Label){""};
    return growing->profile->signatures[node->op->id].is_tile ? (Label){"attention"}
                                                              : op_brief_label(node->op);
}

// Adds the node's own work as its last child, and returns the node's row.
static ModuleRow list_node(const Growing *growing, ModuleTree *tree, const Node *node) {
    ModuleRow own = {&growing->profile->trace->spans.modules.items[node->module],
                     node->first_child != 0,
                     node->calls / tree->passes,
                     growing->timed ? node->wall / tree->passes : NAN,
                     node->logged / tree->passes,
                     recording_has_samples(growing->gaps->recording)
                         ? (double)node->filling.count * SAMPLE_PERIOD_NS / tree->passes
                         : NAN,
                     describe_own_work(growing, node),
                     NAN};
    ModuleRow whole = own;
    size_t index = tree->rows.count;
    ARRAY_PUSH(tree->rows, own);
    if (!node->first_child)
        return own;
    for (uint32_t child = node->first_child; child;
         child = growing->nodes.items[child - 1].next_sibling) {
        ModuleRow inner = list_node(growing, tree, &growing->nodes.items[child - 1]);
        whole.wall += inner.wall;
        whole.logged += inner.logged;
        whole.sampled += inner.sampled;
    }
    ARRAY_PUSH(tree->rows, own);
    whole.own = false;
    whole.mostly = (Label){""};
    return tree->rows.items[index] = whole;
}

ModuleTrees module_trees_new(const Profile *profile, const Structure *structure) {
    if (!structure_has_spans(structure))
        return (ModuleTrees){structure, NULL};
    Growing growing = {profile, structure, gaps_new(profile, structure),
                       .trees = alloc_zeroed(structure->patterns.count, sizeof(ModuleTree))};
    walk_route(&structure->route, add_visits, &growing);
    for (size_t i = 0; i < structure->patterns.count; i++) {
        ModuleTree *tree = &growing.trees[i];
        if (tree->passes > 0 && growing.nodes.count)
            list_node(&growing, tree, &growing.nodes.items[growing.roots[i]]);
        for (size_t row = 0; row < tree->rows.count; row++)
            tree->rows.items[row].share =
                ratio(module_row_time(&tree->rows.items[row]), module_row_time(tree->rows.items));
    }
    free(growing.gaps);
    free(growing.nodes.items);
    interner_free(&growing.ids);
    return (ModuleTrees){structure, growing.trees};
}

void module_trees_free(ModuleTrees *trees) {
    for (size_t i = 0; trees->trees && i < trees->structure->patterns.count; i++)
        free(trees->trees[i].rows.items);
    free(trees->trees);
}
