#include "report/export/html_data.h"

#include "base/stats.h"
#include "report/findings.h"
#include "report/machine.h"
#include "report/overview.h"
#include "report/structure_text.h"

enum { MOST_OPS = 1500, MOST_TIMELINE_CALLS = 4000, LAYERS_IN_TIMELINE = 4, HEAT_MAP_PASSES = 200 };

static void add_sentence(cJSON *object, const char *key, Text *text) {
    json_add_text(object, key, text_string(text));
    text_truncate(text, 0);
}

static void add_sentences(cJSON *object, const Trace *trace, const Structure *structure) {
    Text text = {0};
    describe_environment(trace, &text);
    add_sentence(object, "environment", &text);
    if (!structure) {
        text_free(&text);
        return;
    }
    describe_coverage(trace, &text);
    add_sentence(object, "coverage", &text);
    if (trace->streams.count > 1)
        text_printf(&text, "Stream %s, the busiest: ", structure->stream->name);
    describe_structure(structure, &text);
    add_sentence(object, "structure", &text);
    describe_projection(structure, structure->main, &text);
    add_sentence(object, "projection", &text);
    describe_basis(structure, &text);
    describe_stragglers(trace, structure, structure->main, &text);
    add_sentence(object, "notes", &text);
    text_free(&text);
}

// Set-up is a class of its own, or packing the weights once would look like the model's main work.
static void add_classes(cJSON *classes, const Trace *trace, const Usage *usage) {
    int64_t by_class[CLASS_COUNT] = {0};
    int64_t setup = 0;
    for (size_t id = 0; id < trace_op_count(trace); id++) {
        const Op *op = trace_op(trace, id);
        int64_t outside = usage_setup(usage, op).ns;
        by_class[op->op_class] += trace_op_logged(trace, id).ns - outside;
        setup += outside;
    }
    for (OpClass op_class = 0; op_class < CLASS_COUNT; op_class++)
        json_add_ms(classes, class_name(op_class), (double)by_class[op_class]);
    json_add_ms(classes, "set-up", (double)setup);
}

static void add_ops(cJSON *document, const Groups *groups) {
    cJSON *ops = json_add_array(document, "ops");
    for (size_t i = 0; i < groups->rows.count && i < MOST_OPS; i++) {
        const Group *group = &groups->rows.items[i];

        cJSON *op = json_append_object(ops);
        json_add_text(op, "kind", op_name(group->op).text);
        json_add_text(op, "class", class_name(group->op->op_class));
        json_add_text(op, "impl", label_printf("%s", group->op->impl).text);
        json_add_text(op, "dtype", label_printf("%s", group->op->tensors->types).text);
        json_add_text(op, "layout", label_printf("%s", group->op->tensors->layouts).text);
        json_add_text(op, "shape", op_short_shape(group->op).text);
        json_add_number(op, "calls", (double)group->time.calls);
        json_add_ms(op, "ms", (double)group->time.ns);
        json_add_percent(op, "share", ratio((double)group->time.ns, (double)groups->whole_ns));
        json_add_ms(op, "median", group->median);
        json_add_ms(op, "p95", group->p95);
        json_add_number(op, "gflops",
                        group->flops > 0 ? ratio(group->flops, (double)group->time.ns) : NAN);
        json_add_number(op, "gbps", ratio(group->bytes, (double)group->time.ns));
    }
    json_add_number(document, "op_count", (double)groups->rows.count);
}

typedef struct {
    const HtmlReport *report;
    const Structure *structure;
    uint64_t first_segment;
    uint64_t end_segment;
    int64_t origin;
    size_t count;
    bool cut;
    Interner named; // the ops of the timeline
    cJSON *names;
    cJSON *calls;
    cJSON *inferred;
} Drawing;

static void add_inferred(Drawing *drawing, const Visit *visit) {
    const Hidden *hidden = &drawing->report->diagnosis->hidden;
    for (size_t gap = 0; visit->slot != NO_SLOT && visit->gap > 0 && gap < hidden->gap_count;
         gap++) {
        if (hidden->gaps[gap].slot != (size_t)visit->slot)
            continue;
        Text roles = {0};
        hidden_describe_gap(hidden, gap, &roles);
        cJSON *block = json_append_object(drawing->inferred);
        json_add_ms(block, "start", (double)(visit->call.start - visit->gap - drawing->origin));
        json_add_ms(block, "ms", (double)visit->gap);
        json_add_number(block, "gflop", hidden->gaps[gap].flops / 1e9);
        json_add_text(block, "roles", text_string(&roles));
        text_free(&roles);
    }
}

// A call is [name, start, duration, layer].
static bool draw_calls(void *context, const Segment *segment, const Visit *visits, size_t count) {
    Drawing *drawing = context;
    if (segment->index < drawing->first_segment || segment->index >= drawing->end_segment)
        return segment->index < drawing->end_segment;
    for (const Visit *visit = visits; visit < visits + count; visit++) {
        if (visit_is_edge(visit))
            continue;
        drawing->cut = drawing->count == MOST_TIMELINE_CALLS;
        if (drawing->cut)
            return false;
        if (!drawing->count++)
            drawing->origin = visit->call.start - (visit->gap > 0 ? visit->gap : 0);
        const Op *op = trace_op(drawing->report->workload->trace, visit->call.op);
        size_t known = interner_count(&drawing->named);
        uint32_t name = interner_add(&drawing->named, KEY_OF(op->id));
        if (name == known) {
            cJSON *entry = json_append_object(drawing->names);
            json_add_text(entry, "label", op_label(op).text);
            json_add_text(entry, "class", class_name(op->op_class));
        }
        double numbers[] = {name, (double)(visit->call.start - drawing->origin) / NS_PER_MS,
                            (double)visit->call.duration / NS_PER_MS,
                            (double)visit_layer(segment, visit)};
        cJSON_AddItemToArray(drawing->calls, cJSON_CreateDoubleArray(numbers, COUNT_OF(numbers)));
        add_inferred(drawing, visit);
    }
    return true;
}

static void add_timeline(cJSON *timeline, const HtmlReport *report, const Structure *structure) {
    const Pass *typical = structure_typical_pass(structure, structure->main);
    bool layers_only = structure->main->outline->basis == BASIS_LAYERS_ONLY;
    Drawing drawing = {report, structure, .names = json_add_array(timeline, "names"),
                       .calls = json_add_array(timeline, "calls"),
                       .inferred = json_add_array(timeline, "inferred")};
    // Several layers are drawn, so they must not start too near the end.
    while (layers_only && typical && typical > structure->passes.items &&
           typical[-1].phase == PHASE_STEADY &&
           (size_t)(typical - structure->passes.items) + LAYERS_IN_TIMELINE >
               structure->passes.count)
        typical--;
    drawing.first_segment = typical ? typical->segment : 0;
    drawing.end_segment =
        typical ? typical->segment + (layers_only ? LAYERS_IN_TIMELINE : 1) : UINT64_MAX;
    walk_route(&structure->route, draw_calls, &drawing);
    int64_t number = typical ? typical->number : -1;
    json_add_text(timeline, "title",
                  layers_only ? "Typical layers"
                  : typical && number >= 0
                      ? label_printf("A typical pass: pass %lld", (long long)number).text
                      : "The calls in order");
    json_add_flag(timeline, "cut", drawing.cut);
    json_add_flag(timeline, "has_gaps", structure->has_gaps);
    interner_free(&drawing.named);
}

static void add_heat_map(cJSON *rows, const Structure *structure) {
    size_t layers = structure->main->outline->layers.count;
    size_t drawn = 0;
    for (size_t i = 0; layers && i < structure->passes.count && drawn < HEAT_MAP_PASSES; i++) {
        const Pass *pass = &structure->passes.items[i];
        if (!pass->layer_walls || pass->phase == PHASE_PARTIAL || pass->number < 0 ||
            &structure->patterns.items[pass->pattern] != structure->main)
            continue;
        drawn++;
        cJSON *row = json_append_object(rows);
        json_add_number(row, "pass", (double)pass->number);
        json_add_text(row, "phase", phase_name(structure, pass->pattern, pass->phase));
        cJSON *walls = json_add_array(row, "layers");
        for (size_t layer = 0; layer < layers; layer++)
            json_append_ms(walls, (double)pass->layer_walls[layer]);
    }
}

cJSON *html_data(const HtmlReport *report) {
    const Trace *trace = report->workload->trace;
    const Structure *structure = workload_main_stream(report->workload);
    cJSON *document = json_document_new();
    overview_json(document, trace);
    findings_json(document, report->diagnosis);
    add_sentences(json_add_object(document, "text"), trace, structure);
    add_classes(json_add_object(document, "classes"), trace, report->usage);
    add_ops(document, report->groups);
    cJSON *machine = json_add_object(document, "machine");
    json_add_text(machine, "label", machine_label(report->machine).text);
    json_add_number(machine, "f32", machine_peak(report->machine, PRECISION_F32));
    json_add_number(machine, "bf16", machine_peak(report->machine, PRECISION_BF16));
    json_add_number(machine, "int8", machine_peak(report->machine, PRECISION_INT8));
    json_add_number(machine, "gbps", machine_bandwidth(report->machine));
    if (structure) {
        add_timeline(json_add_object(document, "timeline"), report, structure);
        add_heat_map(json_add_array(document, "heat_map"), structure);
        cJSON *usual = json_add_array(document, "usual_layer_ms");
        const Pattern *main = structure->main;
        for (size_t layer = 0; layer < main->outline->layers.count; layer++)
            json_append_ms(usual,
                           sketch_median(&main->stacks[main->outline->layers.items[layer]].wall));
    }
    return document;
}
