#include "report/summary.h"

#include "report/findings.h"
#include "report/layers.h"
#include "report/layers_json.h"
#include "report/overview.h"
#include "report/wall.h"

void summary_print(Page *page, const OpsReport *ops, const Wall *wall, const Diagnosis *diagnosis) {
    const Profile *profile = ops->profile;
    if (page->format == FORMAT_JSON) {
        cJSON *document = json_document_new();
        overview_json(document, profile->trace);
        layers_json(document, profile);
        if (wall)
            wall_json(json_add_object(document, "wall"), wall, 0);
        findings_json(document, diagnosis);
        ops_add_json(document, "rows", ops, false);
        json_write(page->out, document);
    } else if (page->format == FORMAT_CSV) {
        ops_print(page, ops);
    } else if (!trace_has_calls(profile->trace)) {
        layers_print_brief(page, profile);
        if (wall)
            wall_print_brief(page, wall);
        doctor_print(page, profile->trace, diagnosis);
    } else if (wall) {
        overview_print_environment(page, profile->trace);
        layers_print_brief(page, profile);
        wall_print_brief(page, wall);
        overview_print(page, profile->trace, false);
        ops_print_brief(page, ops);
        findings_print_brief(page, diagnosis);
    } else {
        overview_print(page, profile->trace, true);
        ops_print_brief(page, ops);
        layers_print_brief(page, profile);
        findings_print_brief(page, diagnosis);
    }
}
