#include "profile/tree.h"

#include "base/stats.h"
#include "profile/profile.h"

enum { FEWEST_SAMPLES = 5 };

// By module. Links are a module's id plus one, or 0.
typedef struct {
    const Group *own;
    int32_t first_child;
    int32_t next_sibling;
} Node;

static ModuleRow own_row(const Structure *structure, const Group *group, double passes) {
    Cost cost = group->cost;
    bool sampled = recording_has_samples(stream_recording(structure->stream));
    SampleMix samples = bins_mix(group->bins, (Filter){.slices = ONLY_SAMPLES});
    // A call that began before its module takes a gap of the module before it.
    double wall = fmax(0, cost_elapsed(cost)) / passes;
    ModuleRow row = {bin_module(group_first(group)),
                     .calls = cost.spans / passes,
                     .wall = stream_first_worker(structure->stream)->has_span_times ? wall : NAN,
                     .logged = fmin((double)cost.busy / passes, wall),
                     .sampled = sampled ? samples.ns / passes : NAN,
                     .top_op = bins_top_op(group->bins)};
    if (samples.samples >= FEWEST_SAMPLES && (!row.top_op || row.logged < wall / 3)) {
        row.samples = samples;
        row.top_op = NULL;
    }
    return row;
}

// Adds the node's own work as its last child, and returns the node's row.
static ModuleRow add_node(ModuleTree *tree, const Structure *structure, const Node *nodes,
                          const Node *node) {
    ModuleRow own = own_row(structure, node->own, tree->passes);
    size_t index = tree->rows.count;
    ARRAY_PUSH(tree->rows, own);
    if (!node->first_child)
        return own;
    ModuleRow whole = {own.module, false, own.calls, own.wall, own.logged, .sampled = own.sampled};
    for (int32_t child = node->first_child; child; child = nodes[child - 1].next_sibling) {
        ModuleRow inner = add_node(tree, structure, nodes, &nodes[child - 1]);
        whole.wall += inner.wall;
        whole.logged += inner.logged;
        whole.sampled += inner.sampled;
    }
    own.own = true;
    ARRAY_PUSH(tree->rows, own);
    return tree->rows.items[index] = whole;
}

ModuleTree module_tree_new(const Structure *structure, const Pattern *pattern) {
    ModuleTree tree = {.passes = (double)pattern->pass_wall.count};
    AutoGroups modules = group_by(structure->bins.all, pattern_filter(pattern), BY(KEY_TREE_NODE));
    AUTO_FREE Node *nodes =
        alloc_zeroed(structure->profile->trace->spans.modules.count, sizeof *nodes);
    const Node *root = NULL;
    for (size_t i = modules.count; i-- > 0;) {
        const Bin *bin = group_first(&modules.items[i]);
        if (!bin->span)
            continue;
        Node *node = &nodes[bin->span->module];
        int32_t parent = bin_module(bin)->parent;
        node->own = &modules.items[i];
        if (parent == NO_MODULE) {
            root = node;
        } else {
            node->next_sibling = nodes[parent].first_child;
            nodes[parent].first_child = bin->span->module + 1;
        }
    }
    if (root)
        add_node(&tree, structure, nodes, root);
    FOR_EACH (row, tree.rows) {
        row->unlogged = row->wall - row->logged;
        row->share = ratio(module_row_time(row), module_row_time(tree.rows.items));
    }
    return tree;
}
