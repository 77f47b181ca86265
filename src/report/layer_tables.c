#include "report/layer_tables.h"

#include "base/stats.h"

enum {
    PART_STREAM,
    PART_NAME,
    PART_STACK_NUMBER,
    PART_LAYER_NUMBER,
    PART_WALL,
    PART_SHARE,
    PART_UNLOGGED,
    PART_CLASSES
};

#define CLASS_COLUMN(name)                                                                         \
    { name "_ms", name, CELL_MS, 5, NULL }

static const Column PART_COLUMNS[PART_CLASSES + CLASS_COUNT] = {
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
};

static size_t index_of(const Part *part) {
    return (size_t)(part->stack - part->structure->plan.stacks.items);
}

static size_t count_ops(const Structure *structure, size_t first, size_t end) {
    size_t ops = 0;
    for (size_t slot = first; slot < end; slot++)
        ops += structure->slots[slot].op != NULL;
    return ops;
}

static Label part_name(const Part *part) {
    const Plan *plan = &part->structure->plan;
    if (part->type == PART_LAYER)
        return label_printf("layer %zu", part->first);
    if (part->type == PART_STACK)
        return plan->basis == BASIS_LAYERS_ONLY
                   ? (Label){"a layer"}
                   : label_printf("stack %zu (%s)", index_of(part),
                                  count_label((double)part->stack->repeats, "layer").text);
    const char *name = !plan->stacks.count                             ? "the pass"
                       : part->first == 0                              ? "prologue"
                       : part->first + part->count == plan->slot_count ? "epilogue"
                                                                       : "between";
    return label_printf(
        "%s (%s)", name,
        count_label((double)count_ops(part->structure, part->first, part->first + part->count),
                    "op")
            .text);
}

static PartTimes times_of(const Part *part) {
    const Structure *structure = part->structure;
    if (part->type == PART_OUTSIDE)
        return structure_slot_times(structure, part->first, part->count);
    return part->type == PART_LAYER
               ? structure_layer_times(structure, part->first, 1)
               : structure_layer_times(structure, part->stack->first_layer, part->stack->repeats);
}

static void fill_part(const void *context, size_t index, Row *row) {
    const Part *part = &((const PartListing *)context)->parts.items[index];
    const Structure *structure = part->structure;
    PartTimes times = times_of(part);
    row->is_child = part->type == PART_LAYER;
    row_text(row, PART_STREAM, structure->stream->name);
    row_label(row, PART_NAME, part_name(part));
    row_number(row, PART_STACK_NUMBER, part->stack ? (double)index_of(part) : NAN);
    row_number(row, PART_LAYER_NUMBER, part->type == PART_LAYER ? (double)part->first : NAN);
    row_number(row, PART_WALL, structure->has_gaps ? times.wall : NAN);
    row_number(row, PART_SHARE,
               plan_knows_passes(&structure->plan)
                   ? ratio(times.wall, sketch_median(&structure->pass_wall))
                   : NAN);
    row_number(row, PART_UNLOGGED, structure->has_gaps ? times.gap : NAN);
    for (int op_class = 0; op_class < CLASS_COUNT; op_class++) {
        row_number(row, PART_CLASSES + op_class, times.by_class[op_class]);
        if (row->for_people && times.by_class[op_class] == 0)
            row_text(row, PART_CLASSES + op_class, "");
    }
}

static void list_outside(PartListing *listing, const Structure *structure, size_t first,
                         size_t end) {
    if (count_ops(structure, first, end))
        ARRAY_PUSH(listing->parts, (Part){PART_OUTSIDE, structure, NULL, first, end - first});
}

void list_parts(PartListing *listing, const Structure *structure, size_t most_layers) {
    const Plan *plan = &structure->plan;
    size_t slot = 0;
    for (size_t s = 0; s < plan->stacks.count; s++) {
        const Stack *stack = &plan->stacks.items[s];
        list_outside(listing, structure, slot, stack->first_slot);
        ARRAY_PUSH(listing->parts, (Part){PART_STACK, structure, stack, 0, 0});
        for (size_t i = 0;
             plan->basis != BASIS_LAYERS_ONLY && i < stack->repeats && i < most_layers; i++)
            ARRAY_PUSH(listing->parts,
                       (Part){PART_LAYER, structure, stack, stack->first_layer + i, 0});
        slot = stack->first_slot + stack->length;
    }
    list_outside(listing, structure, slot, plan->slot_count);
}

Table parts_table(const PartListing *listing, bool for_people) {
    Table table = {PART_COLUMNS, COUNT_OF(PART_COLUMNS), listing->parts.count, fill_part,
                   .context = listing};
    if (!for_people || !listing->parts.count)
        return table;
    const Structure *structure = listing->parts.items[0].structure;
    choice_add(&table.chosen, PART_NAME);
    if (structure->has_gaps)
        choice_add(&table.chosen, PART_WALL);
    if (plan_knows_passes(&structure->plan))
        choice_add(&table.chosen, PART_SHARE);
    PartTimes all = structure_slot_times(structure, 0, structure->plan.slot_count);
    for (int op_class = 0; op_class < CLASS_COUNT; op_class++) {
        if (all.by_class[op_class] > 0)
            choice_add(&table.chosen, PART_CLASSES + op_class);
    }
    if (structure->has_gaps)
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
    {"bar", "", CELL_BAR, 1, NULL},
};

static void fill_slot(const void *context, size_t index, Row *row) {
    const Part *part = &((const PartListing *)context)->parts.items[index];
    const Structure *structure = part->structure;
    const SlotStats *slot = &structure->slots[part->first];
    double share = ratio(sketch_median(&slot->time),
                         sketch_median(part->stack ? &structure->stacks[index_of(part)].wall
                                                   : &structure->pass_wall));
    row_number(row, SLOT_POSITION, (double)index);
    row_text(row, SLOT_ROLE,
             structure->plan.roles[part->first] ? structure->plan.roles[part->first] : "");
    row_label(row, SLOT_KIND,
              row->for_people
                  ? label_printf("%s%s", op_name(slot->op).text, slot->burst ? " (many calls)" : "")
                  : label_printf("%s", slot->op->kind));
    const Problem *problem = &slot->op->problem;
    if (row->for_people && op_is_linear(slot->op))
        row_label(row, SLOT_SHAPE,
                  label_printf("%.0fx%.0f -> %.0f", problem->m, problem->k, problem->n));
    else if (row->for_people)
        row_label(row, SLOT_SHAPE, op_short_shape(slot->op));
    else
        row_text(row, SLOT_SHAPE, slot->op->shape);
    row_number(row, SLOT_MEDIAN, sketch_median(&slot->time));
    row_number(row, SLOT_SHARE, share);
    row_number(row, SLOT_REORDERS, sketch_median(&slot->reorders));
    // An MKL call has no timestamp, so the gap before it shows at the next call that has one.
    row_number(row, SLOT_GAP,
               structure->has_gaps && !slot->op->is.blas ? sketch_median(&slot->gap) : NAN);
    row_number(row, SLOT_BAR, share);
    if (row->for_people && sketch_median(&slot->reorders) == 0)
        row_text(row, SLOT_REORDERS, "");
    if (row->for_people && !structure->has_gaps)
        row_text(row, SLOT_GAP, "");
}

void list_slots(PartListing *listing, const Structure *structure, const Stack *stack) {
    const Plan *plan = &structure->plan;
    listing->parts.count = 0;
    for (size_t step = stack ? stack->start : 0;
         step < (stack ? stack->start + stack->length : plan->steps.count); step++) {
        Placement place = plan->placements[step];
        if ((stack || place.layer == NO_LAYER) && structure->slots[place.slot].op)
            ARRAY_PUSH(listing->parts, (Part){PART_SLOT, structure, stack, place.slot, 1});
    }
}

Table slots_table(const PartListing *listing) {
    return (Table){SLOT_COLUMNS, COUNT_OF(SLOT_COLUMNS), listing->parts.count, fill_slot,
                   .context = listing};
}

static const Column PASS_COLUMNS[] = {
    {"pass", "PASS", CELL_COUNT, ALWAYS, NULL},
    {"phase", "PHASE", CELL_TEXT, ALWAYS, NULL},
    {"first_line", "FROM LINE", CELL_COUNT, 5, NULL},
    {"last_line", "TO LINE", CELL_COUNT, HIDDEN, NULL},
    {"calls", "CALLS", CELL_COUNT, 4, NULL},
    {"wall_ms", "WALL ms", CELL_MS, ALWAYS, NULL},
    {"logged_ms", "LOGGED ms", CELL_MS, ALWAYS, NULL},
};

static void fill_pass(const void *context, size_t index, Row *row) {
    const Structure *structure = context;
    const Pass *pass = &structure->passes.items[index];
    int64_t number = structure_pass_number(structure, pass->cycle);
    const double numbers[] = {number < 0 ? NAN : (double)number,
                              NAN,
                              (double)pass->first_line,
                              (double)pass->last_line,
                              (double)pass->calls,
                              structure->has_gaps ? (double)pass->wall : NAN,
                              (double)pass->logged};
    for (int column = 0; column < (int)COUNT_OF(numbers); column++)
        row_number(row, column, numbers[column]);
    row_text(row, 1, phase_name(structure, pass->phase));
}

Table passes_table(const Structure *structure) {
    return (Table){PASS_COLUMNS, COUNT_OF(PASS_COLUMNS),
                   plan_knows_passes(&structure->plan) ? structure->passes.count : 0, fill_pass,
                   .context = structure};
}
