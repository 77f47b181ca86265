#include "report/layer_tables.h"

#include "infer/roles.h"
#include "report/samples.h"

static size_t count_ops(const Pattern *pattern, size_t first, size_t end) {
    size_t ops = 0;
    for (size_t slot = first; slot < end; slot++)
        ops += pattern->slots[slot].op != NULL;
    return ops;
}

static Label part_name(const PassPart *part) {
    const Outline *outline = part->pattern->outline;
    if (part->type == PART_LAYER)
        return label_printf("layer %zu", part->first);
    if (part->type == PART_STACK)
        return outline->basis == BASIS_LAYERS_ONLY && outline->stacks.count == 1
                   ? (Label){"a layer"}
                   : label_printf("stack %d (%s)", part->stack,
                                  COUNTED(outline->stacks.items[part->stack].layers, "layer"));
    const char *name = !outline->stacks.count                              ? "the pass"
                       : part->first == 0                                  ? "prologue"
                       : part->first + part->count == outline->slots.count ? "epilogue"
                                                                           : "between";
    return label_printf(
        "%s (%s)", name,
        COUNTED(count_ops(part->pattern, part->first, part->first + part->count), "op"));
}

static PartTimes times_of(const PassPart *part) {
    return part->type == PART_OUTSIDE ? pattern_slot_times(part->pattern, part->first, part->count)
           : part->type == PART_LAYER ? pattern_layer_times(part->pattern, part->first)
                                      : pattern_stack_times(part->pattern, (size_t)part->stack);
}

#define PARTS(COLUMN)                                                                              \
    COLUMN(stream, "", TEXT, HIDDEN, part->structure->stream->name)                                \
    COLUMN(part, "PART", LABEL, ALWAYS, part_name(part))                                           \
    COLUMN(stack, "", COUNT, HIDDEN, index_or_unknown(part->stack))                                \
    COLUMN(layer, "", COUNT, HIDDEN, is_layer ? (double)part->first : NAN)                         \
    COLUMN(wall_ms, "WALL", MS, ALWAYS, times.wall)                                                \
    COLUMN(share_pct, "OF PASS", PERCENT, 8, pattern_share(part->pattern, times.time))             \
    COLUMN(unlogged_ms, "unlogged", MS, 7, times.gap)                                              \
    COLUMN(matmul_ms, "matmul", MS, 5, times.by_class[CLASS_MATMUL])                               \
    COLUMN(attention_ms, "attention", MS, 5, times.by_class[CLASS_ATTENTION])                      \
    COLUMN(convolution_ms, "convolution", MS, 5, times.by_class[CLASS_CONVOLUTION])                \
    COLUMN(rnn_ms, "rnn", MS, 5, times.by_class[CLASS_RNN])                                        \
    COLUMN(softmax_ms, "softmax", MS, 5, times.by_class[CLASS_SOFTMAX])                            \
    COLUMN(norm_ms, "norm", MS, 5, times.by_class[CLASS_NORM])                                     \
    COLUMN(activation_ms, "activation", MS, 5, times.by_class[CLASS_ACTIVATION])                   \
    COLUMN(pooling_ms, "pooling", MS, 5, times.by_class[CLASS_POOLING])                            \
    COLUMN(elementwise_ms, "elementwise", MS, 5, times.by_class[CLASS_ELEMENTWISE])                \
    COLUMN(reduction_ms, "reduction", MS, 5, times.by_class[CLASS_REDUCTION])                      \
    COLUMN(reorder_ms, "reorder", MS, 5, times.by_class[CLASS_REORDER])                            \
    COLUMN(movement_ms, "movement", MS, 5, times.by_class[CLASS_MOVEMENT])                         \
    COLUMN(other_ms, "other", MS, 5, times.by_class[CLASS_OTHER])                                  \
    COLUMN(pattern, "", TEXT, HIDDEN, part->pattern->name)                                         \
    COLUMN(times_usual, "", NUMBER, HIDDEN,                                                        \
           is_layer ? pattern_layer_ratio(part->pattern, part->first) : NAN)                       \
    COLUMN(module, "MODULE", TEXT, 2, module)

static void fill_part(const void *context, size_t index, Row *row) {
    const PassPart *part = &((const PartListing *)context)->parts.items[index];
    PartTimes times = times_of(part);
    bool is_layer = part->type == PART_LAYER;
    const char *module =
        part->type == PART_STACK ? part->pattern->outline->stacks.items[part->stack].name : NULL;
    PARTS(FILL_COLUMN)
    row_blank(row, !module, "module");
    row->depth = is_layer;
    for (OpClass op_class = 0; op_class < CLASS_COUNT; op_class++)
        row_blank(row, times.by_class[op_class] == 0, FORMATTED("%s_ms", class_name(op_class)));
}

static void list_outside(PartListing *listing, PassPart part, size_t first, size_t end) {
    if (count_ops(part.pattern, first, end))
        ARRAY_PUSH(listing->parts, (PassPart){PART_OUTSIDE, part.structure, part.pattern, NO_STACK,
                                              first, end - first});
}

void list_parts(PartListing *listing, const Structure *structure, const Pattern *pattern,
                size_t most_layers) {
    const Outline *outline = pattern->outline;
    PassPart part = {PART_STACK, structure, pattern, .stack = 0};
    size_t slot = 0;
    for (; part.stack < (int32_t)outline->stacks.count; part.stack++) {
        const Stack *stack = &outline->stacks.items[part.stack];
        list_outside(listing, part, slot, stack->first_slot);
        ARRAY_PUSH(listing->parts, part);
        for (size_t layer = stack->first_layer;
             outline->basis != BASIS_LAYERS_ONLY && layer < outline->layers.count; layer++) {
            if (outline->layers.items[layer] == (uint32_t)part.stack &&
                (outline->layers.count <= most_layers ||
                 pattern_layer_slowdown(pattern, layer) > 0))
                ARRAY_PUSH(listing->parts,
                           (PassPart){PART_LAYER, structure, pattern, part.stack, layer, 0});
        }
        slot = stack->first_slot + stack->length;
    }
    list_outside(listing, part, slot, outline->slots.count);
}

Table parts_table(const PartListing *listing, bool for_people) {
    Table table = TABLE(PARTS, listing->parts.count, fill_part, listing);
    if (!for_people || !listing->parts.count)
        return table;
    const Pattern *pattern = listing->parts.items->pattern;
    PartTimes all = pattern_slot_times(pattern, 0, pattern->outline->slots.count);
    table_choose(&table, isnan(all.wall) ? "part" : "part wall_ms");
    table_choose(&table, pattern_knows_passes(pattern) ? "share_pct" : "");
    for (OpClass op_class = 0; op_class < CLASS_COUNT; op_class++)
        table_choose(&table,
                     all.by_class[op_class] > 0 ? FORMATTED("%s_ms", class_name(op_class)) : "");
    table_choose(&table, isnan(all.gap) ? "" : "unlogged_ms");
    const Outline *outline = pattern->outline;
    table_choose(&table, outline->stacks.count > 1 && outline->stacks.items->name ? "module" : "");
    return table;
}

static Label slot_shape(const Slot *slot, const SlotStats *stats) {
    const Problem *problem = &stats->op->problem;
    if (slot->type == STEP_ATTENTION)
        return stats->op->op_kind == KIND_BRGEMM
                   ? count_label(stats->calls, "tile")
                   : label_printf("%s, head size %.0f", COUNTED(stats->calls, "tile"), problem->k);
    if (slot->type == STEP_EXPERTS)
        return label_printf("%.0f -> %.0f and back, %s", problem->k, problem->n,
                            COUNTED(stats->calls, "call"));
    return op_is_linear(stats->op)
               ? label_printf("%.0fx%.0f -> %.0f", problem->m, problem->k, problem->n)
               : op_short_shape(stats->op);
}

// The gap before a call without a timestamp shows at the next call that has one.
#define SLOTS(COLUMN)                                                                              \
    COLUMN(position, "#", COUNT, ALWAYS, part->count)                                              \
    COLUMN(role, "ROLE", LABEL, ALWAYS, role_label(slot))                                          \
    COLUMN(kind, "KIND", TEXT, ALWAYS,                                                             \
           slot->type == STEP_ATTENTION ? "attention" : stats->op->kind)                           \
    COLUMN(shape, "SHAPE", TEXT, 7, stats->op->shape)                                              \
    COLUMN(median_ms, "MEDIAN ms", MS, ALWAYS, sketch_median(&stats->time))                        \
    COLUMN(share_pct, "SHARE", PERCENT, ALWAYS, pattern_slot_share(part->pattern, part->first))    \
    COLUMN(reorder_ms, "+REORDERS", MS, 3, sketch_median(&stats->reorders))                        \
    COLUMN(gap_ms, "GAP BEFORE", MS, 8, stats->stamped ? gap : NAN)                                \
    COLUMN(gap_holds, "IN THE GAP", LABEL, 7, mix_label(stats->in_gap))                            \
    COLUMN(bar, "", BAR, 1, pattern_slot_share(part->pattern, part->first))

static void fill_slot(const void *context, size_t index, Row *row) {
    const PassPart *part = &((const PartListing *)context)->parts.items[index];
    const Slot *slot = &part->pattern->outline->slots.items[part->first];
    const SlotStats *stats = &part->pattern->slots[part->first];
    double gap = pattern_slot_times(part->pattern, part->first, 1).gap;
    SLOTS(FILL_COLUMN)
    row_show(row, slot->type != STEP_ATTENTION, "kind", op_name(stats->op));
    row_show(row, true, "shape", slot_shape(slot, stats));
    row_blank(row, sketch_median(&stats->reorders) == 0, "reorder_ms");
    row_blank(row, isnan(gap), "gap_ms");
}

static int by_cost(const void *left, const void *right) {
    const PassPart *a = left;
    const PassPart *b = right;
    int order = ORDER(pattern_slot_times(b->pattern, b->first, 1).time,
                      pattern_slot_times(a->pattern, a->first, 1).time);
    return order ? order : ORDER(a->first, b->first);
}

static int by_position(const void *a, const void *b) {
    return ORDER(((const PassPart *)a)->first, ((const PassPart *)b)->first);
}

size_t list_slots(PartListing *listing, const Structure *structure, const Pattern *pattern,
                  int32_t stack, size_t most) {
    listing->parts.count = 0;
    for (size_t slot = 0; slot < pattern->outline->slots.count; slot++) {
        size_t position = listing->parts.count;
        if (pattern->outline->slots.items[slot].stack == stack && pattern->slots[slot].op)
            ARRAY_PUSH(listing->parts,
                       (PassPart){PART_SLOT, structure, pattern, stack, slot, position});
    }
    size_t left_out = listing->parts.count > most ? listing->parts.count - most : 0;
    if (left_out) {
        ARRAY_SORT(listing->parts, by_cost);
        listing->parts.count = most;
        ARRAY_SORT(listing->parts, by_position);
    }
    return left_out;
}

Table slots_table(const PartListing *listing) {
    return TABLE(SLOTS, listing->parts.count, fill_slot, listing);
}

#define PATTERNS(COLUMN)                                                                           \
    COLUMN(name, "PATTERN", TEXT, ALWAYS, pattern->name)                                           \
    COLUMN(passes, "PASSES", COUNT, ALWAYS, pattern->figures.passes)                               \
    COLUMN(layers_per_pass, "LAYERS", COUNT, ALWAYS, pattern->figures.layers)                      \
    COLUMN(pass_wall_ms, "MEDIAN ms", MS, 8, pattern->figures.median)                              \
    COLUMN(pass_busy_ms, "BUSY ms", MS, 3, pattern->figures.busy)                                  \
    COLUMN(share_pct, "OF LOGGED TIME", PERCENT, 7, pattern->figures.share)                        \
    COLUMN(p50_ms, "", MS, HIDDEN, pattern->figures.median)                                        \
    COLUMN(p90_ms, "P90", MS, 5, pattern->figures.p90)                                             \
    COLUMN(p99_ms, "P99", MS, 4, pattern->figures.p99)                                             \
    COLUMN(max_ms, "MAX", MS, 6, pattern->figures.max)                                             \
    COLUMN(mean_ms, "MEAN ms", MS, 8, pattern->figures.mean)

static void fill_pattern(const void *context, size_t index, Row *row) {
    const Pattern *pattern = ((const Structure *)context)->ranked.items[index];
    PATTERNS(FILL_COLUMN)
}

Table patterns_table(const Structure *structure) {
    bool repeats = structure->main->outline->basis != BASIS_NONE;
    return TABLE(PATTERNS, repeats ? structure->ranked.count : 0, fill_pattern, structure);
}

Table latency_table(const Structure *structure) {
    Table table = patterns_table(structure);
    table_choose(&table, "name passes layers_per_pass");
    table_choose(&table, structure->timed ? "mean_ms pass_wall_ms p90_ms p99_ms max_ms share_pct"
                                          : "pass_busy_ms share_pct");
    return table;
}

#define PASSES(COLUMN)                                                                             \
    COLUMN(pass, "PASS", COUNT, ALWAYS, index_or_unknown(pass->number))                            \
    COLUMN(phase, "PHASE", TEXT, ALWAYS, phase_name(structure, pass->pattern, pass->phase))        \
    COLUMN(first_line, "FROM LINE", COUNT, 5, pass->first_line)                                    \
    COLUMN(last_line, "TO LINE", COUNT, HIDDEN, pass->last_line)                                   \
    COLUMN(calls, "CALLS", COUNT, 4, pass->calls)                                                  \
    COLUMN(wall_ms, "WALL ms", MS, ALWAYS, structure_wall(structure, (double)pass->wall))          \
    COLUMN(logged_ms, "LOGGED ms", MS, ALWAYS, pass->logged)                                       \
    COLUMN(pattern, "PATTERN", TEXT, 6, pattern->name)                                             \
    COLUMN(batch, "BATCH", COUNT, 7, pass->batch)                                                  \
    COLUMN(length, "LENGTH", COUNT, 7, pass->length)                                               \
    COLUMN(tokens, "TOKENS", COUNT, 3, pass->tokens)                                               \
    COLUMN(usual_ms, "USUAL ms", MS, 3, structure_wall(structure, usual))                          \
    COLUMN(pid, "", COUNT, HIDDEN,                                                                 \
           pass->thread->process->pid ? (double)pass->thread->process->pid : NAN)                  \
    COLUMN(tid, "", COUNT, HIDDEN, pass->thread->tid ? (double)pass->thread->tid : NAN)

static void fill_pass(const void *context, size_t index, Row *row) {
    const Structure *structure = context;
    const Pass *pass = &structure->passes.items[index];
    const Pattern *pattern = &structure->patterns.items[pass->pattern];
    double usual = pass->phase == PHASE_PARTIAL ? NAN : latency_usual(&pattern->latency, pass);
    PASSES(FILL_COLUMN)
}

Table passes_table(const Structure *structure) {
    size_t count = structure_knows_passes(structure) ? structure->passes.count : 0;
    return TABLE(PASSES, count, fill_pass, structure);
}
