#include "report/layers_json.h"

#include <sys/param.h>

#include "report/layer_tables.h"
#include "report/modules.h"
#include "report/structure_text.h"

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
    COL_PROJECTED,
    COL_UNEXPLAINED,
    COL_IDLE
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
    {"unexplained_pct", "UNEXPLAINED", CELL_PERCENT, 5, NULL},
    {"idle_ms", "", CELL_MS, HIDDEN, NULL},
};

static void fill_stream(const void *context, size_t index, Row *row) {
    const Structure *structure = &((const Profile *)context)->structures.items[index];
    const PatternFigures *main = &structure->main->figures;
    row_text(row, COL_NAME, structure->thread->process->name);
    row_number(row, COL_CALLS, (double)structure->thread->logged.calls);
    row_number(row, COL_LOGGED, (double)structure->thread->logged.ns);
    row_number(row, COL_PASSES, structure_passes(structure));
    row_number(row, COL_DEPTH, main->layers);
    row_number(row, COL_LAYERS, (double)structure->layers_seen);
    row_number(row, COL_LAYER_WALL, main->layer_wall);
    row_number(row, COL_PASS_WALL, main->median);
    row_number(row, COL_LAYER_BUSY, main->layer_busy);
    row_number(row, COL_PASS_BUSY, main->busy);
    row_number(row, COL_PROJECTED, main->projected);
    row_number(row, COL_UNEXPLAINED, structure_unexplained_share(structure));
    row_number(row, COL_IDLE, structure->idle);
}

Table streams_table(const Profile *profile) {
    return (Table){STREAM_COLUMNS, COUNT_OF(STREAM_COLUMNS), profile->structures.count, fill_stream,
                   .context = profile};
}

typedef struct {
    const Profile *profile;
    const Structure *structure;
    Extent extent;
    bool for_page;
} Writing;

static void add_rows(const Writing *writing, cJSON *object, const char *key, Table table) {
    table.row_count = MIN(table.row_count, writing->extent.rows);
    table.labelled = writing->for_page;
    json_add_table(object, key, &table);
}

static void add_detail(const Writing *writing, cJSON *object, const Pattern *pattern) {
    const Structure *structure = writing->structure;
    const Outline *outline = pattern->outline;
    size_t most = writing->extent.rows;
    PartListing listing = {0};
    list_parts(&listing, structure, pattern, most);
    add_rows(writing, object, "parts", parts_table(&listing, false));
    json_add_number(object, "slowest_layer",
                    pattern_slowest_layer(pattern) < 0 ? NAN
                                                       : (double)pattern_slowest_layer(pattern));
    cJSON *stacks = json_add_array(object, "stacks");
    for (size_t s = 0; s < outline->stacks.count && s < writing->extent.stacks; s++) {
        cJSON *stack = json_append_object(stacks);
        json_add_number(stack, "first_layer", (double)outline->stacks.items[s].first_layer);
        json_add_number(stack, "layers",
                        pattern_knows_passes(pattern) ? (double)outline->stacks.items[s].layers
                                                      : NAN);
        list_slots(&listing, structure, pattern, (int32_t)s, most);
        add_rows(writing, stack, "positions", slots_table(&listing));
    }
    list_slots(&listing, structure, pattern, NO_STACK, most);
    add_rows(writing, object, "outside_layers", slots_table(&listing));
    free(listing.parts.items);
}

static void add_stream(cJSON *stream, const Structure *structure) {
    json_add_text(stream, "passes_told_by", basis_name(structure->main->outline->basis));
    json_add_text(stream, "withdrawn", withdrawal_reason(structure_withdrawal(structure)));
    json_add_text(stream, "suggested_split", structure->thread->process->split_suggestion);
    cJSON *phases = json_add_object(stream, "phases");
    static const Phase counted[] = {PHASE_PARTIAL, PHASE_WARM_UP, PHASE_PREFILL, PHASE_STEADY};
    for (size_t i = 0; structure_knows_passes(structure) && i < COUNT_OF(counted); i++)
        json_add_number(phases, phase_name(structure, NO_PATTERN, counted[i]),
                        (double)structure->phase_counts[counted[i]]);
    json_add_ms(stream, "setup_ms", (double)structure->setup.ns);
    const Generation *generation = &structure->generation;
    json_add_ms(stream, "first_token_ms", generation_first_token(generation));
    json_add_number(stream, "tokens_per_second", generation_tokens_per_second(generation));
    Table table = patterns_table(structure);
    json_add_table(stream, "patterns", &table);
}

void layers_json(cJSON *document, const Profile *profile) {
    Table table = streams_table(profile);
    cJSON *stream = json_add_table(document, "streams", &table)->child;
    for (const Structure *structure = profile->structures.items; stream;
         structure++, stream = stream->next)
        add_stream(stream, structure);
}

static void add_modules(const Writing *writing, cJSON *pattern, const ModuleTree *tree) {
    ModuleListing listing = list_modules(writing->profile, tree, writing->extent.rows, 0);
    add_rows(writing, pattern, "modules", modules_table(&listing));
    free(listing.rows.items);
}

static void add_details(const Writing *writing, cJSON *stream) {
    const Structure *structure = writing->structure;
    cJSON *pattern = cJSON_GetObjectItem(stream, "patterns")->child;

    for (size_t i = 0; pattern && i < writing->extent.patterns; i++, pattern = pattern->next) {
        add_detail(writing, pattern, structure->ranked.items[i]);
        if (structure_has_spans(structure))
            add_modules(writing, pattern, &structure->ranked.items[i]->modules);
    }

    // A page finds the main pattern among the others, where it has one.
    if (!writing->for_page || !cJSON_GetObjectItem(stream, "patterns")->child)
        add_detail(writing, stream, structure->main);
    add_rows(writing, stream, "first_passes", passes_table(structure));
}

void layers_json_in_full(cJSON *document, const Profile *profile) {
    layers_json(document, profile);
    Writing writing = {profile, profile->structures.items, {SIZE_MAX, SIZE_MAX, SIZE_MAX}, false};
    for (cJSON *stream = cJSON_GetObjectItem(document, "streams")->child; stream;
         stream = stream->next, writing.structure++)
        add_details(&writing, stream);
}

cJSON *stream_json_for_page(const Profile *profile, const Structure *structure, Extent extent) {
    Table table = streams_table(profile);
    cJSON *stream = json_row(&table, (size_t)(structure - profile->structures.items));
    add_stream(stream, structure);
    add_details(&(Writing){profile, structure, extent, true}, stream);
    return stream;
}
