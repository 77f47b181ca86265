#include "cli/commands.h"
#include "cli/machines.h"
#include "report/summary.h"

enum { OPS_SHOWN = 8, OPS_BESIDE_WALL = 4 };

int summarize(Session *session, Page *page) {
    const Options *options = session->options;
    const Trace *trace = session->trace;
    Machine machine;
    if (!machines_choose(&machine, options, trace))
        return EXIT_TROUBLE;
    Diagnosis diagnosis =
        session_diagnose(session, machines_for_findings(&machine, options, trace));
    double passes = profile_steady_passes(session_profile(session));
    OpRows groups = op_rows_new(
        trace, &(OpsQuery){.usage = session_usage(session), .passes = passes}, trace->failure);
    OpsReport ops = {
        .trace = trace,
        .groups = &groups,
        .sort_column = NOT_GIVEN,
        .has_steady = true,
        .top = options->top || !page_is_for_people(page) ? options->top
               : session_sampled_wall(session)           ? OPS_BESIDE_WALL
                                                         : OPS_SHOWN,
        .passes = passes,
    };
    if (page->format == FORMAT_CSV)
        session_explain_silence(session, page);
    summary_print(page, &ops, session_profile(session), session_sampled_wall(session), &diagnosis);
    op_rows_free(&groups);
    diagnosis_free(&diagnosis);
    return trace_has_calls(trace) ? EXIT_DONE : EXIT_NOTHING;
}

int command_summary(const Options *options, Page *page) {
    Session session;
    bool loaded = session_load(&session, options, true);
    return session_end(&session, loaded ? summarize(&session, page) : EXIT_TROUBLE);
}
