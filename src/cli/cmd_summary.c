#include "cli/commands.h"
#include "cli/machines.h"
#include "report/summary.h"

enum { OPS_SHOWN = 8, OPS_BESIDE_WALL = 4 };

int report_summary(Session *session, Page *page) {
    const Options *options = session->options;
    const Trace *trace = session->trace;
    Machine machine;
    if (!machines_choose(&machine, options, trace))
        return EXIT_TROUBLE;
    AUTO(diagnosis_free)
    Diagnosis diagnosis =
        session_diagnose(session, machines_for_findings(&machine, options, trace));
    const Profile *profile = session_profile(session);
    // Rows of data keep their totals, and only take the order.
    bool after_warm_up =
        !options->whole && bins_cost(profile->bins, (Filter){.scope = SCOPE_WORK}).calls;
    bool for_people = page_is_for_people(page);
    Scope scope = after_warm_up && for_people ? SCOPE_WORK : SCOPE_ALL;
    AUTO(op_rows_free)
    OpRows groups =
        op_rows_new(profile, &(OpsQuery){.scope = scope, .ranks_by_work = after_warm_up});
    const Wall *wall = session_sampled_wall(session);
    OpsReport ops = {
        .profile = profile, .groups = &groups, .top = options->top, .sort_column = NOT_GIVEN};
    if (for_people && !options->top)
        ops.top = wall ? OPS_BESIDE_WALL : OPS_SHOWN;
    if (page->format == FORMAT_CSV)
        session_explain_silence(session, page);
    summary_print(page, &ops, wall, &diagnosis);
    return trace_has_calls(trace) ? EXIT_DONE : EXIT_NOTHING;
}
