#include "report/layers.h"

#include "base/stats.h"
#include "report/layer_tables.h"
#include "report/overview.h"
#include "report/structure_text.h"

enum { LAYERS_SHOWN = 48, SLOTS_SHOWN = 40, PASSES_SHOWN = 16, STREAMS_IN_BRIEF = 4 };

enum {
    COL_NAME,
    COL_CALLS,
    COL_LOGGED,
    COL_PASSES,
    COL_DEPTH,
    COL_LAYERS,
    COL_LAYER_WALL,
    COL_PASS_WALL,
    COL_LAYER_BUSY,
    COL_PASS_BUSY,
    COL_PROJECTED
};

static const Column STREAM_COLUMNS[] = {
    {"name", "STREAM", CELL_TEXT, ALWAYS, NULL},
    {"calls", "CALLS", CELL_COUNT, 3, NULL},
    {"logged_ms", "LOGGED ms", CELL_MS, 4, NULL},
    {"passes", "PASSES", CELL_COUNT, ALWAYS, NULL},
    {"layers_per_pass", "LAYERS/PASS", CELL_COUNT, 6, NULL},
    {"layer_count", "LAYERS", CELL_COUNT, HIDDEN, NULL},
    {"layer_wall_ms", "LAYER ms", CELL_MS, 7, NULL},
    {"pass_wall_ms", "PASS ms", CELL_MS, ALWAYS, NULL},
    {"layer_busy_ms", "", CELL_MS, HIDDEN, NULL},
    {"pass_busy_ms", "BUSY ms/PASS", CELL_MS, 8, NULL},
    {"projected_pass_ms", "", CELL_MS, HIDDEN, NULL},
};

static void fill_stream(const void *context, size_t index, Row *row) {
    const Structure *structure = &((const Workload *)context)->structures.items[index];
    bool known = plan_knows_passes(&structure->plan);
    row_text(row, COL_NAME, structure->stream->name);
    row_number(row, COL_CALLS, (double)structure->stream->logged.calls);
    row_number(row, COL_LOGGED, (double)structure->stream->logged.ns);
    row_number(row, COL_PASSES, structure_passes(structure));
    row_number(row, COL_DEPTH, known ? (double)structure->plan.layer_count : NAN);
    row_number(row, COL_LAYERS, (double)structure->layers_seen);
    row_number(row, COL_LAYER_WALL,
               structure->has_gaps ? sketch_median(&structure->layer_wall) : NAN);
    row_number(row, COL_PASS_WALL,
               structure->has_gaps && known ? sketch_median(&structure->pass_wall) : NAN);
    row_number(row, COL_LAYER_BUSY, sketch_median(&structure->layer_busy));
    row_number(row, COL_PASS_BUSY, known ? sketch_median(&structure->pass_busy) : NAN);
    row_number(row, COL_PROJECTED, known ? structure_projected_pass(structure) : NAN);
}

static Table streams_table(const Workload *workload) {
    return (Table){STREAM_COLUMNS, COUNT_OF(STREAM_COLUMNS), workload->structures.count,
                   fill_stream, .context = workload};
}

static void add_detail(cJSON *stream, const Structure *structure) {
    PartListing listing = {0};
    list_parts(&listing, structure, SIZE_MAX);
    Table table = parts_table(&listing, false);
    json_add_table(stream, "parts", &table);
    cJSON *stacks = json_add_array(stream, "stacks");
    for (size_t s = 0; s < structure->plan.stacks.count; s++) {
        const Stack *stack = &structure->plan.stacks.items[s];
        cJSON *object = json_append_object(stacks);
        json_add_number(object, "first_layer", (double)stack->first_layer);
        json_add_number(object, "layers",
                        plan_knows_passes(&structure->plan) ? (double)stack->repeats : NAN);
        list_slots(&listing, structure, stack);
        table = slots_table(&listing);
        json_add_table(object, "positions", &table);
    }
    list_slots(&listing, structure, NULL);
    table = slots_table(&listing);
    json_add_table(stream, "outside_layers", &table);
    table = passes_table(structure);
    json_add_table(stream, "first_passes", &table);
    free(listing.parts.items);
}

void layers_json(cJSON *document, const Workload *workload, bool in_detail) {
    Table table = streams_table(workload);
    cJSON *stream = json_add_table(document, "streams", &table)->child;
    for (const Structure *structure = workload->structures.items; stream;
         structure++, stream = stream->next) {
        json_add_text(stream, "passes_told_by", basis_name(structure->plan.basis));
        cJSON *phases = json_add_object(stream, "phases");
        for (Phase phase = PHASE_PARTIAL;
             plan_knows_passes(&structure->plan) && phase < PHASE_COUNT; phase++)
            json_add_number(phases, phase_name(structure, phase),
                            (double)structure->phase_counts[phase]);
        json_add_ms(stream, "setup_ms", (double)structure->setup.ns);
        if (in_detail)
            add_detail(stream, structure);
    }
}

static void print_lines(Page *page, Text *text) {
    for (Slice lines = text_slice(text); lines.length;)
        page_item(page, "", slice_take(&lines, '\n'));
    text_truncate(text, 0);
}

static void print_limited(Page *page, const char *heading, Table table, size_t most) {
    size_t all = table.row_count;
    if (!all)
        return;
    table.row_count = all < most ? all : most;
    page_heading(page, INK_BOLD, heading, "");
    page->started = page->format == FORMAT_MARKDOWN;
    table_print(page, &table);
    if (table.row_count < all)
        page_text(page, "and %zu more; --top all shows them", all - table.row_count);
}

static void print_stream(Page *page, const Trace *trace, const Structure *structure, size_t top) {
    const Plan *plan = &structure->plan;
    Text text = {0};
    describe_structure(structure, &text);
    print_lines(page, &text);
    describe_projection(structure, &text);
    print_lines(page, &text);
    page_gap(page);
    describe_basis(structure, &text);
    describe_stragglers(trace, structure, &text);
    print_lines(page, &text);
    text_free(&text);

    PartListing listing = {0};
    for (size_t s = 0; s < plan->stacks.count; s++) {
        list_slots(&listing, structure, &plan->stacks.items[s]);
        Label heading = label_printf(
            "One %s%slayer%s, op by op", structure->phase_counts[PHASE_PREFILL] ? "decode" : "",
            structure->phase_counts[PHASE_PREFILL] ? " " : "",
            plan->stacks.count > 1 ? label_printf(" of stack %zu", s).text : "");
        print_limited(page, heading.text, slots_table(&listing), top ? top : SLOTS_SHOWN);
    }
    list_slots(&listing, structure, NULL);
    print_limited(page,
                  plan->stacks.count        ? "Outside the layers, with shares of the pass"
                  : plan_knows_passes(plan) ? "The pass, op by op"
                                            : "The log, op by op",
                  slots_table(&listing), top ? top : SLOTS_SHOWN);
    listing.parts.count = 0;
    if (plan->stacks.count)
        list_parts(&listing, structure, top ? top : LAYERS_SHOWN);
    print_limited(page, "Time by layer and class", parts_table(&listing, true), SIZE_MAX);
    print_limited(page, "Passes", passes_table(structure), top ? top : PASSES_SHOWN);
    free(listing.parts.items);
}

void layers_print(Page *page, const Workload *workload, size_t top) {
    size_t count = workload->structures.count;
    if (page->format == FORMAT_JSON) {
        cJSON *document = json_document_new();
        overview_json(document, workload->trace);
        layers_json(document, workload, true);
        json_write(page->out, document);
        return;
    }
    PartListing listing = {0};
    for (size_t i = 0; page->format == FORMAT_CSV && i < count; i++)
        list_parts(&listing, &workload->structures.items[i], SIZE_MAX);
    Table table =
        page->format == FORMAT_CSV ? parts_table(&listing, false) : streams_table(workload);
    if (page->format == FORMAT_CSV || count > 1)
        table_print(page, &table);
    free(listing.parts.items);
    for (size_t i = 0; page->format != FORMAT_CSV && i < count; i++) {
        if (count > 1)
            page_heading(page, INK_NOTE,
                         label_printf("Stream %s", workload->structures.items[i].stream->name).text,
                         "");
        print_stream(page, workload->trace, &workload->structures.items[i], top);
    }
}

void layers_print_brief(Page *page, const Workload *workload) {
    size_t count = workload->structures.count;
    Text text = {0};
    for (size_t i = 0; i < count && i < STREAMS_IN_BRIEF; i++) {
        if (count > 1)
            text_printf(&text, "Stream %s: ", workload->structures.items[i].stream->name);
        const Structure *structure = &workload->structures.items[i];
        describe_structure(structure, &text);
        if (structure->setup.ns > structure->stream->logged.ns / 10)
            text_printf(&text,
                        " Set-up is %s of the logged time; dnnlens ops --steady leaves it out.",
                        duration_label((double)structure->setup.ns).text);
        print_lines(page, &text);
    }
    if (count > STREAMS_IN_BRIEF)
        page_text(page, "dnnlens layers compares all %zu streams.", count);
    text_free(&text);
}
