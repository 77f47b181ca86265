#include "report/summary.h"

#include "report/findings.h"
#include "report/layers.h"
#include "report/layers_json.h"
#include "report/overview.h"
#include "report/wall.h"

// Where the time went comes first: by class if there are samples, and else by op.
static void print_for_people(Page *page, const OpsReport *ops, const Wall *wall,
                             const Diagnosis *diagnosis) {
    const Trace *trace = ops->profile->trace;
    bool has_calls = trace_has_calls(trace);
    if (wall)
        wall_print_brief(page, wall);
    if (has_calls && !(wall && wall->pattern && wall->recording)) {
        PAGE_DESCRIBE(page, describe_coverage, trace);
        ops_print_brief(page, ops);
    }
    layers_print_brief(page, ops->profile);
    if (!has_calls) {
        doctor_print(page, trace, diagnosis);
        return;
    }
    findings_print_brief(page, diagnosis);
    page_gap(page);
    PAGE_DESCRIBE(page, describe_environment, trace);
}

void summary_print(Page *page, const OpsReport *ops, const Wall *wall, const Diagnosis *diagnosis) {
    const Profile *profile = ops->profile;
    if (page->format == FORMAT_JSON) {
        cJSON *document = overview_json(profile->trace);
        layers_json(document, profile);
        if (wall)
            wall_json(json_add_object(document, "wall"), wall, 0);
        findings_json(document, diagnosis);
        ops_add_json(document, "rows", ops, false);
        json_write(page->out, document);
    } else if (page->format == FORMAT_CSV) {
        ops_print(page, ops);
    } else {
        print_for_people(page, ops, wall, diagnosis);
    }
}
