#include "report/export/html_data.h"

#include "report/findings.h"
#include "report/layers_json.h"
#include "report/machine.h"
#include "report/ops.h"
#include "report/overview.h"
#include "report/predict.h"
#include "report/structure_text.h"
#include "report/wall.h"

enum { MOST_OPS = 800, MOST_PREDICTIONS = 400, MOST_WALL_ROWS = 100 };

static const Extent EXTENT = {.patterns = 6, .stacks = 16, .rows = 300};

static void add_sentences(cJSON *object, const HtmlReport *report, const Structure *structure) {
    const Trace *trace = report->profile->trace;
    JSON_DESCRIBE(object, "environment", describe_environment, trace);
    JSON_DESCRIBE(object, "coverage", describe_coverage, trace);
    JSON_DESCRIBE(object, "all_clear", describe_all_clear, report->diagnosis);
    JSON_DESCRIBE(object, "wall", describe_wall, report->wall);
    JSON_DESCRIBE(object, "wall_rest", describe_wall_rest, report->wall);
    JSON_DESCRIBE(object, "wall_basis", describe_wall_basis, trace, report->wall);
    json_add_text(object, "machine", machine_label(report->machine).text);
    if (structure && report->profile->structures.count > 1)
        json_add_text(
            object, "wall_stream",
            profile_text(
                report->profile,
                "The time by class and the passes are those of %s, the busiest of %zu streams.",
                structure->stream->name, report->profile->structures.count));
    if (structure) {
        JSON_DESCRIBE(object, "structure", describe_structure, structure);
        JSON_DESCRIBE(object, "basis", describe_basis, structure);
    }
}

static void add_view(cJSON *view, const HtmlReport *report, const Structure *structure,
                     const Pattern *pattern) {
    json_add_flag(view, "main", pattern == structure->main);
    JSON_DESCRIBE(view, "projection", describe_projection, structure, pattern);
    JSON_DESCRIBE(view, "stragglers", describe_stragglers, structure, pattern);
    draw_timeline(json_add_object(view, "timeline"), report->profile, pattern,
                  &report->diagnosis->hidden);
    draw_heat_map(json_add_object(view, "heat_map"), structure, pattern);
}

// A view per pattern, in the order of the stream's.
static void add_views(cJSON *views, const HtmlReport *report, const Structure *structure) {
    if (structure->main->outline->basis == BASIS_NONE) {
        add_view(json_append_object(views), report, structure, structure->main);
        return;
    }
    for (size_t i = 0; i < structure->ranked.count && i < EXTENT.patterns; i++)
        add_view(json_append_object(views), report, structure, structure->ranked.items[i]);
}

static void add_roofline(cJSON *object, const HtmlReport *report) {
    json_add_flag(object, "rough", report->machine->origin == ORIGIN_GUESSED);
    json_add_number(object, "f32", machine_peak(report->machine, PRECISION_F32));
    json_add_number(object, "bf16", machine_peak(report->machine, PRECISION_BF16));
    json_add_number(object, "int8", machine_peak(report->machine, PRECISION_INT8));
    json_add_number(object, "gbps", machine_bandwidth(report->machine));
    Table table = predicted_ops_table(report->prediction, MOST_PREDICTIONS);
    table.labelled = true;
    json_add_table(object, "rows", table);
}

cJSON *html_data(const HtmlReport *report) {
    const Structure *structure = report->profile->structures.count ? report->profile->main : NULL;
    cJSON *document = overview_json(report->profile->trace);
    findings_json(document, report->diagnosis);
    add_sentences(json_add_object(document, "text"), report, structure);
    wall_json(json_add_object(document, "wall"), report->wall, MOST_WALL_ROWS);
    ops_add_json(document, "ops", &(OpsReport){report->profile, report->groups, .top = MOST_OPS},
                 true);
    json_add_number(document, "op_count", (double)report->groups->rows.count);
    add_roofline(json_add_object(document, "roofline"), report);
    if (structure) {
        cJSON_AddItemToObject(document, "stream",
                              stream_json_for_page(report->profile, structure, EXTENT));
        add_views(json_add_array(document, "views"), report, structure);
    }
    return document;
}
