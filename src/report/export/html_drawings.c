// What only the page shows of a pattern of the main stream: single calls and single passes.
#include "report/export/html_data.h"

#include <sys/param.h>

#include "infer/roles.h"
#include "report/samples.h"

enum { MOST_BLOCKS = 3000, LAYERS_IN_TIMELINE = 4, HEAT_MAP_PASSES = 100, HEAT_MAP_CELLS = 5000 };

// A call, or all the tiles of one attention.
typedef struct {
    uint32_t name;
    int32_t slot;
    int64_t layer;
    int64_t start;
    int64_t end;
    int64_t gap;
} Block;

typedef struct {
    int64_t layer;
    int64_t start;
    int64_t end;
} LayerExtent;

typedef struct {
    const Profile *profile;
    const Structure *structure;
    const Pattern *pattern;
    const Hidden *hidden;
    uint64_t first_segment;
    uint64_t end_segment;
    int64_t gap; // since the last block
    bool in_tiles;
    bool cut;
    ARRAY(Block) blocks;
    ARRAY(LayerExtent) layers;
    Interner named;
    cJSON *names;
} Drawing;

static void add_inferred(cJSON *entry, const Hidden *hidden, int32_t slot) {
    for (size_t gap = 0; gap < hidden->gap_count; gap++) {
        if (hidden->gaps[gap].slot != (size_t)slot)
            continue;
        AutoText roles = {0};
        hidden_describe_gap(hidden, gap, &roles);
        json_add_text(entry, "inferred", text_string(&roles));
        json_add_number(entry, "inferred_gflop", hidden->gaps[gap].flops / 1e9);
    }
}

static uint32_t name_of(Drawing *drawing, const TimeSlice *slice, int32_t slot, bool is_tile) {
    const Trace *trace = drawing->profile->trace;
    const Op *op = trace_op(trace, slice->id);
    const char *module = span_label(&trace->spans, slice->span);
    uint64_t key[] = {is_tile ? UINT64_MAX : op->id, (uint32_t)slot, (uintptr_t)module};
    size_t known = interner_count(&drawing->named);
    uint32_t name = interner_add(&drawing->named, KEY_OF(key));
    if (name < known)
        return name;
    cJSON *entry = json_append_object(drawing->names);
    json_add_text(entry, "label",
                  is_tile ? "attention (its tiles and the gaps between them)"
                          : op_brief_label(op).text);
    json_add_text(entry, "class", class_name(is_tile ? CLASS_ATTENTION : op->op_class));
    if (module && *module)
        json_add_text(entry, "module", module);
    if (slot == NO_SLOT)
        return name;
    if (!op->is.helper)
        json_add_text(entry, "role",
                      role_label(&drawing->pattern->outline->slots.items[slot]).text);
    if (slice->opens)
        json_add_text(entry, "gap_holds", mix_label(drawing->pattern->slots[slot].in_gap).text);
    if (drawing->pattern == drawing->structure->main)
        add_inferred(entry, drawing->hidden, slot);
    return name;
}

// A layer has the slices that the tables count for it, with or without a call.
static void extend_layer(Drawing *drawing, int64_t layer, const TimeSlice *slice) {
    if (layer < 0)
        return;
    if (!drawing->layers.count || ARRAY_END(drawing->layers)[-1].layer != layer)
        ARRAY_PUSH(drawing->layers, (LayerExtent){layer, slice->start - MAX(0, slice->gap), 0});
    LayerExtent *last = ARRAY_END(drawing->layers) - 1;
    last->end = MAX(last->end, slice->start + slice->duration);
}

static bool draw_calls(void *context, const Segment *segment, const TimeSlice *slices,
                       size_t count) {
    Drawing *drawing = context;
    if (!segment->index || segment->index < drawing->first_segment ||
        segment->index >= drawing->end_segment)
        return segment->index < drawing->end_segment;
    bool own = segment->pattern != NO_PATTERN &&
               &drawing->structure->patterns.items[segment->pattern] == drawing->pattern;
    for (const TimeSlice *slice = slices; slice < slices + count; slice++) {
        drawing->gap += slice->gap;
        extend_layer(drawing, slice_layer(segment, slice), slice);
        if (slice->type != SLICE_CALL)
            continue;
        bool is_tile = drawing->profile->signatures[slice->id].is_tile;
        int32_t slot = own ? slice->slot : NO_SLOT;
        Block block = {name_of(drawing, slice, slot, is_tile),
                       slot,
                       slice_layer(segment, slice),
                       slice->start,
                       slice->start + slice->duration,
                       MAX(0, drawing->gap)};
        Block *last = drawing->in_tiles ? &drawing->blocks.items[drawing->blocks.count - 1] : NULL;
        drawing->gap = 0;
        drawing->in_tiles = is_tile;
        if (is_tile && last && last->name == block.name && last->layer == block.layer) {
            last->end = MAX(last->end, block.end);
            continue;
        }
        drawing->cut = drawing->blocks.count == MOST_BLOCKS;
        if (drawing->cut)
            return false;
        ARRAY_PUSH(drawing->blocks, block);
    }
    return true;
}

// A block is [name, start, duration, gap before it], and a layer [number, start, end].
static void add_blocks(cJSON *object, const Drawing *drawing) {
    cJSON *array = json_add_array(object, "blocks");
    cJSON *layers = json_add_array(object, "layers");
    const Block *first = drawing->blocks.items;
    for (size_t i = 0; i < drawing->blocks.count; i++) {
        const Block *block = &first[i];
        double numbers[] = {
            block->name, (double)(block->start - first->start + first->gap) / NS_PER_MS,
            (double)(block->end - block->start) / NS_PER_MS, (double)block->gap / NS_PER_MS};
        cJSON_AddItemToArray(array, cJSON_CreateDoubleArray(numbers, COUNT_OF(numbers)));
    }
    for (size_t i = 0; drawing->blocks.count && i < drawing->layers.count; i++) {
        const LayerExtent *extent = &drawing->layers.items[i];
        double numbers[] = {(double)extent->layer,
                            (double)(extent->start - first->start + first->gap) / NS_PER_MS,
                            (double)(extent->end - first->start + first->gap) / NS_PER_MS};
        cJSON_AddItemToArray(layers, cJSON_CreateDoubleArray(numbers, COUNT_OF(numbers)));
    }
}

void draw_timeline(cJSON *object, const Profile *profile, const Pattern *pattern,
                   const Hidden *hidden) {
    const Structure *structure = profile->main;
    const Pass *median_pass = structure_median_pass(structure, pattern);
    bool layers_only = pattern->outline->basis == BASIS_LAYERS_ONLY;
    Drawing drawing = {profile, structure, pattern, hidden,
                       .names = json_add_array(object, "names")};
    // Several layers are drawn, so they must not start too near the end.
    while (layers_only && median_pass && median_pass > structure->passes.items &&
           median_pass[-1].phase == PHASE_STEADY &&
           (size_t)(median_pass - structure->passes.items) + LAYERS_IN_TIMELINE >
               structure->passes.count)
        median_pass--;
    drawing.first_segment = median_pass ? median_pass->segment : 0;
    drawing.end_segment =
        median_pass ? median_pass->segment + (layers_only ? LAYERS_IN_TIMELINE : 1) : UINT64_MAX;
    // Without a pass of its own, the log's first calls would be another pattern's.
    if (median_pass || pattern == structure->main)
        walk(&structure->route, WITHOUT_SAMPLES, draw_calls, &drawing);
    add_blocks(object, &drawing);
    json_add_text(
        object, "title",
        layers_only ? "Some layers after warm-up"
        : median_pass && median_pass->number >= 0
            ? FORMATTED("A pass of median length: pass %lld", (long long)median_pass->number)
            : "The calls in order");
    json_add_flag(object, "cut", drawing.cut);
    json_add_flag(object, "has_gaps", structure->timed);
    FREE_ALL(drawing.blocks.items, drawing.layers.items);
    interner_free(&drawing.named);
}

void draw_heat_map(cJSON *object, const Structure *structure, const Pattern *pattern) {
    size_t layers = pattern->outline->layers.count;
    size_t room = layers ? MIN(HEAT_MAP_PASSES, HEAT_MAP_CELLS / layers) : 0;
    cJSON *usual = json_add_array(object, "usual_ms");
    for (size_t layer = 0; layer < layers; layer++)
        json_append_ms(usual, sketch_median(&pattern->layers[layer].wall));
    cJSON *rows = json_add_array(object, "passes");
    for (size_t i = 0; room && i < structure->passes.count; i++) {
        const Pass *pass = &structure->passes.items[i];
        if (!pass->layer_walls || pass->phase == PHASE_PARTIAL || pass->number < 0 ||
            &structure->patterns.items[pass->pattern] != pattern)
            continue;
        room--;
        cJSON *row = json_append_object(rows);
        json_add_number(row, "pass", (double)pass->number);
        json_add_text(row, "phase", phase_name(structure, pass->pattern, pass->phase));
        cJSON *walls = json_add_array(row, "layers");
        for (size_t layer = 0; layer < layers; layer++)
            json_append_ms(walls, (double)pass->layer_walls[layer]);
    }
}
