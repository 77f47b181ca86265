#include "report/layer_tables.h"

#include "infer/roles.h"
#include "report/samples.h"

enum {
    PART_STREAM,
    PART_NAME,
    PART_STACK_NUMBER,
    PART_LAYER_NUMBER,
    PART_WALL,
    PART_SHARE,
    PART_UNLOGGED,
    PART_CLASSES,
    PART_PATTERN = PART_CLASSES + CLASS_COUNT,
    PART_TIMES_USUAL,
};

#define CLASS_COLUMN(name)                                                                         \
    { name "_ms", name, CELL_MS, 5, NULL }

static const Column PART_COLUMNS[] = {
    {"stream", "", CELL_TEXT, HIDDEN, NULL},
    {"part", "MEDIAN ms OF", CELL_TEXT, ALWAYS, NULL},
    {"stack", "", CELL_COUNT, HIDDEN, NULL},
    {"layer", "", CELL_COUNT, HIDDEN, NULL},
    {"wall_ms", "WALL", CELL_MS, ALWAYS, NULL},
    {"share_pct", "OF PASS", CELL_PERCENT, 8, NULL},
    {"unlogged_ms", "unlogged", CELL_MS, 7, NULL},
    CLASS_COLUMN("matmul"),
    CLASS_COLUMN("attention"),
    CLASS_COLUMN("convolution"),
    CLASS_COLUMN("rnn"),
    CLASS_COLUMN("softmax"),
    CLASS_COLUMN("norm"),
    CLASS_COLUMN("activation"),
    CLASS_COLUMN("pooling"),
    CLASS_COLUMN("elementwise"),
    CLASS_COLUMN("reduction"),
    CLASS_COLUMN("reorder"),
    CLASS_COLUMN("movement"),
    CLASS_COLUMN("other"),
    {"pattern", "", CELL_TEXT, HIDDEN, NULL},
    {"times_usual", "", CELL_NUMBER, HIDDEN, NULL},
};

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

static void fill_part(const void *context, size_t index, Row *row) {
    const PassPart *part = &((const PartListing *)context)->parts.items[index];
    const Structure *structure = part->structure;
    PartTimes times = times_of(part);
    row->depth = part->type == PART_LAYER;
    row_text(row, PART_STREAM, structure->thread->process->name);
    row_text(row, PART_PATTERN, part->pattern->name);
    row_label(row, PART_NAME, part_name(part));
    row_number(row, PART_STACK_NUMBER, part->stack == NO_STACK ? NAN : (double)part->stack);
    row_number(row, PART_LAYER_NUMBER, part->type == PART_LAYER ? (double)part->first : NAN);
    row_number(row, PART_WALL, times.wall);
    row_number(row, PART_SHARE, pattern_share(part->pattern, times.time));
    row_number(row, PART_TIMES_USUAL,
               part->type == PART_LAYER ? pattern_layer_ratio(part->pattern, part->first) : NAN);
    row_number(row, PART_UNLOGGED, times.gap);
    for (int op_class = 0; op_class < CLASS_COUNT; op_class++) {
        row_number(row, PART_CLASSES + op_class, times.by_class[op_class]);
        if (row->for_people && times.by_class[op_class] == 0)
            row_text(row, PART_CLASSES + op_class, "");
    }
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
    Table table = {PART_COLUMNS, COUNT_OF(PART_COLUMNS), listing->parts.count, fill_part,
                   .context = listing};
    if (!for_people || !listing->parts.count)
        return table;
    const PassPart *first = listing->parts.items;
    choice_add(&table.chosen, PART_NAME);
    PartTimes all = pattern_slot_times(first->pattern, 0, first->pattern->outline->slots.count);
    if (!isnan(all.wall))
        choice_add(&table.chosen, PART_WALL);
    if (pattern_knows_passes(first->pattern))
        choice_add(&table.chosen, PART_SHARE);
    for (int op_class = 0; op_class < CLASS_COUNT; op_class++) {
        if (all.by_class[op_class] > 0)
            choice_add(&table.chosen, PART_CLASSES + op_class);
    }
    if (!isnan(all.gap))
        choice_add(&table.chosen, PART_UNLOGGED);
    return table;
}

enum {
    SLOT_POSITION,
    SLOT_ROLE,
    SLOT_KIND,
    SLOT_SHAPE,
    SLOT_MEDIAN,
    SLOT_SHARE,
    SLOT_REORDERS,
    SLOT_GAP,
    SLOT_FILLING,
    SLOT_BAR
};

static const Column SLOT_COLUMNS[] = {
    {"position", "#", CELL_COUNT, ALWAYS, NULL},
    {"role", "ROLE", CELL_TEXT, ALWAYS, NULL},
    {"kind", "KIND", CELL_TEXT, ALWAYS, NULL},
    {"shape", "SHAPE", CELL_TEXT, 7, NULL},
    {"median_ms", "MEDIAN ms", CELL_MS, ALWAYS, NULL},
    {"share_pct", "SHARE", CELL_PERCENT, ALWAYS, NULL},
    {"reorder_ms", "+REORDERS", CELL_MS, 3, NULL},
    {"gap_ms", "GAP BEFORE", CELL_MS, 8, NULL},
    {"gap_holds", "IN THE GAP", CELL_TEXT, 7, NULL},
    {"bar", "", CELL_BAR, 1, NULL},
};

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

static void fill_slot(const void *context, size_t index, Row *row) {
    const PassPart *part = &((const PartListing *)context)->parts.items[index];
    const Pattern *pattern = part->pattern;
    const Slot *slot = &pattern->outline->slots.items[part->first];
    const SlotStats *stats = &pattern->slots[part->first];
    double gap = pattern_slot_times(pattern, part->first, 1).gap;
    double share = pattern_slot_share(pattern, part->first);
    row_number(row, SLOT_POSITION, (double)part->count);
    row_label(row, SLOT_ROLE, role_label(slot));
    row_text(row, SLOT_KIND, slot->type == STEP_ATTENTION ? "attention" : stats->op->kind);
    row_text(row, SLOT_SHAPE, stats->op->shape);
    if (row->for_people && slot->type != STEP_ATTENTION)
        row_label(row, SLOT_KIND, op_name(stats->op));
    if (row->for_people)
        row_label(row, SLOT_SHAPE, slot_shape(slot, stats));
    row_number(row, SLOT_MEDIAN, sketch_median(&stats->time));
    row_number(row, SLOT_SHARE, share);
    row_number(row, SLOT_REORDERS, sketch_median(&stats->reorders));
    // The gap before a call without a timestamp shows at the next call that has one.
    row_number(row, SLOT_GAP, stats->stamped ? gap : NAN);
    row_number(row, SLOT_BAR, share);
    row_label(row, SLOT_FILLING, mix_label(stats->in_gap));
    if (row->for_people && sketch_median(&stats->reorders) == 0)
        row_text(row, SLOT_REORDERS, "");
    if (row->for_people && isnan(gap))
        row_text(row, SLOT_GAP, "");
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
    return (Table){SLOT_COLUMNS, COUNT_OF(SLOT_COLUMNS), listing->parts.count, fill_slot,
                   .context = listing};
}

static const Column PATTERN_COLUMNS[] = {
    {"name", "PATTERN", CELL_TEXT, ALWAYS, NULL},
    {"passes", "PASSES", CELL_COUNT, ALWAYS, NULL},
    {"layers_per_pass", "LAYERS", CELL_COUNT, ALWAYS, NULL},
    {"pass_wall_ms", "P50 ms", CELL_MS, 8, NULL},
    {"pass_busy_ms", "BUSY ms", CELL_MS, 3, NULL},
    {"share_pct", "OF LOGGED", CELL_PERCENT, 7, NULL},
    {"p50_ms", "", CELL_MS, HIDDEN, NULL},
    {"p90_ms", "P90", CELL_MS, 5, NULL},
    {"p99_ms", "P99", CELL_MS, 4, NULL},
    {"max_ms", "MAX", CELL_MS, 6, NULL},
    {"mean_ms", "MEAN ms", CELL_MS, 8, NULL},
};

static void fill_pattern(const void *context, size_t index, Row *row) {
    const Structure *structure = context;
    const Pattern *pattern = structure->ranked.items[index];
    const PatternFigures *of = &pattern->figures;
    const double numbers[] = {of->passes, of->layers, of->median, of->busy, of->share,
                              of->median, of->p90,    of->p99,    of->max,  of->mean};
    row_text(row, 0, pattern->name);
    for (int column = 1; column <= (int)COUNT_OF(numbers); column++)
        row_number(row, column, numbers[column - 1]);
}

Table patterns_table(const Structure *structure) {
    return (Table){PATTERN_COLUMNS, COUNT_OF(PATTERN_COLUMNS),
                   structure->main->outline->basis == BASIS_NONE ? 0 : structure->ranked.count,
                   fill_pattern, .context = structure};
}

Table latency_table(const Structure *structure) {
    Table table = patterns_table(structure);
    table.chosen = structure->timed ? (ColumnChoice){{0, 1, 2, 10, 3, 7, 8, 9, 5}, 9}
                                    : (ColumnChoice){{0, 1, 2, 4, 5}, 5};
    return table;
}

static const Column PASS_COLUMNS[] = {
    {"pass", "PASS", CELL_COUNT, ALWAYS, NULL},
    {"phase", "PHASE", CELL_TEXT, ALWAYS, NULL},
    {"first_line", "FROM LINE", CELL_COUNT, 5, NULL},
    {"last_line", "TO LINE", CELL_COUNT, HIDDEN, NULL},
    {"calls", "CALLS", CELL_COUNT, 4, NULL},
    {"wall_ms", "WALL ms", CELL_MS, ALWAYS, NULL},
    {"logged_ms", "LOGGED ms", CELL_MS, ALWAYS, NULL},
    {"pattern", "PATTERN", CELL_TEXT, 6, NULL},
    {"batch", "BATCH", CELL_COUNT, 7, NULL},
    {"length", "LENGTH", CELL_COUNT, 7, NULL},
    {"tokens", "TOKENS", CELL_COUNT, 3, NULL},
    {"usual_ms", "USUAL ms", CELL_MS, 3, NULL},
};

static void fill_pass(const void *context, size_t index, Row *row) {
    const Structure *structure = context;
    const Pass *pass = &structure->passes.items[index];
    row_number(row, 0, pass->number < 0 ? NAN : (double)pass->number);
    row_text(row, 1, phase_name(structure, pass->pattern, pass->phase));
    row_number(row, 2, (double)pass->first_line);
    row_number(row, 3, (double)pass->last_line);
    row_number(row, 4, (double)pass->calls);
    row_number(row, 5, structure_wall(structure, (double)pass->wall));
    row_number(row, 6, (double)pass->logged);
    row_text(row, 7, structure->patterns.items[pass->pattern].name);
    row_number(row, 8, pass->batch);
    row_number(row, 9, pass->length);
    row_number(row, 10, pass->tokens);
    if (pass->phase != PHASE_PARTIAL)
        row_number(
            row, 11,
            structure_wall(structure,
                           latency_usual(&structure->patterns.items[pass->pattern].latency, pass)));
}

Table passes_table(const Structure *structure) {
    return (Table){PASS_COLUMNS, COUNT_OF(PASS_COLUMNS),
                   structure_knows_passes(structure) ? structure->passes.count : 0, fill_pass,
                   .context = structure};
}
