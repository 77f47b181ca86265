#include "report/layers_json.h"

#include <sys/param.h>

#include "report/layer_tables.h"
#include "report/modules.h"
#include "report/structure_text.h"
#include "report/workers.h"

#define STREAMS(COLUMN)                                                                            \
    COLUMN(name, "STREAM", TEXT, ALWAYS, structure->stream->name)                                  \
    COLUMN(calls, "CALLS", COUNT, 3, structure->stream->logged.calls)                              \
    COLUMN(logged_ms, "LOGGED ms", MS, 4, structure->stream->logged.ns)                            \
    COLUMN(passes, "PASSES", COUNT, ALWAYS, structure_passes(structure))                           \
    COLUMN(layers_per_pass, "LAYERS/PASS", COUNT, 6, main->layers)                                 \
    COLUMN(layer_count, "LAYERS", COUNT, HIDDEN, structure->layers_seen)                           \
    COLUMN(layer_wall_ms, "LAYER ms", MS, 7, main->layer_wall)                                     \
    COLUMN(pass_wall_ms, "PASS ms", MS, ALWAYS, main->median)                                      \
    COLUMN(layer_busy_ms, "", MS, HIDDEN, main->layer_busy)                                        \
    COLUMN(pass_busy_ms, "BUSY ms/PASS", MS, 8, main->busy)                                        \
    COLUMN(projected_pass_ms, "", MS, HIDDEN, main->projected)                                     \
    COLUMN(unexplained_pct, "UNEXPLAINED", PERCENT, 5, structure_unexplained_share(structure))     \
    COLUMN(idle_ms, "", MS, HIDDEN, structure->idle)

static void fill_stream(const void *context, size_t index, Row *row) {
    const Structure *structure = &((const Profile *)context)->structures.items[index];
    const PatternFigures *main = &structure->main->figures;
    STREAMS(FILL_COLUMN)
}

Table streams_table(const Profile *profile) {
    return TABLE(STREAMS, profile->structures.count, fill_stream, profile);
}

typedef struct {
    const Structure *structure;
    Extent extent;
    bool for_page;
} Writing;

static void add_rows(const Writing *writing, cJSON *object, const char *key, Table table) {
    table.row_count = MIN(table.row_count, writing->extent.rows);
    table.labelled = writing->for_page;
    json_add_table(object, key, table);
}

static void add_detail(const Writing *writing, cJSON *object, const Pattern *pattern) {
    const Structure *structure = writing->structure;
    const Outline *outline = pattern->outline;
    size_t most = writing->extent.rows;
    AUTO_FREE PartListing listing = {0};
    list_parts(&listing, structure, pattern, most);
    add_rows(writing, object, "parts", parts_table(&listing, false));
    json_add_number(object, "slowest_layer", index_or_unknown(pattern_slowest_layer(pattern)));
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
}

static void add_stream(cJSON *stream, const Structure *structure) {
    json_add_text(stream, "passes_told_by", basis_name(structure->main->outline->basis));
    json_add_text(stream, "withdrawn", withdrawal_reason(structure_withdrawal(structure)));
    json_add_text(stream, "suggested_split", structure->stream->split_suggestion);
    cJSON *phases = json_add_object(stream, "phases");
    static const Phase counted[] = {PHASE_PARTIAL, PHASE_WARM_UP, PHASE_PREFILL, PHASE_STEADY};
    for (size_t i = 0; structure_knows_passes(structure) && i < COUNT_OF(counted); i++)
        json_add_number(phases, phase_name(structure, NO_PATTERN, counted[i]),
                        (double)structure->phase_counts[counted[i]]);
    json_add_ms(stream, "setup_ms", (double)structure->setup.ns);
    const Generation *generation = &structure->generation;
    json_add_ms(stream, "first_token_ms", generation_first_token(generation));
    json_add_number(stream, "tokens_per_second", generation_tokens_per_second(generation));
    json_add_table(stream, "patterns", patterns_table(structure));
    AUTO(workers_free) Workers workers = workers_new(structure);
    json_add_table(stream, "workers", workers_table(&workers));
}

void layers_json(cJSON *document, const Profile *profile) {
    cJSON *stream = json_add_table(document, "streams", streams_table(profile))->child;
    for (const Structure *structure = profile->structures.items; stream;
         structure++, stream = stream->next)
        add_stream(stream, structure);
}

static void add_modules(const Writing *writing, cJSON *pattern, const ModuleTree *tree) {
    AUTO_FREE ModuleListing listing =
        list_modules(writing->structure->profile, tree, writing->extent.rows, 0);
    add_rows(writing, pattern, "modules", modules_table(&listing));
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
    Writing writing = {profile->structures.items, {SIZE_MAX, SIZE_MAX, SIZE_MAX}, false};
    for (cJSON *stream = cJSON_GetObjectItem(document, "streams")->child; stream;
         stream = stream->next, writing.structure++)
        add_details(&writing, stream);
}

cJSON *stream_json_for_page(const Profile *profile, const Structure *structure, Extent extent) {
    cJSON *stream =
        json_row(streams_table(profile), (size_t)(structure - profile->structures.items));
    add_stream(stream, structure);
    add_details(&(Writing){structure, extent, true}, stream);
    return stream;
}
