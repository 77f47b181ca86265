#include "cli/commands.h"
#include "cli/machines.h"
#include "report/export/formats.h"
#include "report/export/html.h"

static int export_page(Session *session, FILE *out) {
    const Options *options = session->options;
    const Trace *trace = session->trace;
    Machine machine;
    if (!machines_choose(&machine, options, trace))
        return EXIT_TROUBLE;
    const Machine *own = machines_for_findings(&machine, options, trace);
    AUTO(diagnosis_free) Diagnosis diagnosis = session_diagnose(session, own);
    // A saved machine that is not the log's would put a wrong roof over its ops.
    Machine logs;
    if (machines_of_log(&logs, options, trace) ? !options->threads : !options->machine)
        machine = logs;
    const Profile *profile = session_profile(session);
    AUTO(op_rows_free) OpRows groups = op_rows_new(profile, &(OpsQuery){0});
    AUTO(prediction_free)
    Prediction prediction =
        prediction_new(profile, session_usage(session), &machine, (Variation){0});
    html_write_report(out, &(HtmlReport){profile, session_wall(session), &groups, &diagnosis,
                                         &machine, &prediction});
    return EXIT_DONE;
}

static int export_calls(Session *session, FILE *out) {
    const Profile *profile = session_profile(session);
    bool to_perfetto = session->options->to == EXPORT_PERFETTO;
    int64_t only_pass = (int64_t)session->options->pass_plus_one - 1;
    FOR_EACH (structure, profile->structures) {
        if (!structure->timed && to_perfetto)
            console_say("%s has no timestamps, so its calls are laid end to end",
                        structure->stream->name);
    }
    if (!session_check_pass(session))
        return EXIT_TROUBLE;
    (to_perfetto ? export_perfetto : export_jsonl)(out, profile, only_pass);
    return EXIT_DONE;
}

static int export_session(Session *session, Page *page) {
    if (session_explain_silence(session, NULL))
        return EXIT_NOTHING;
    if (session->options->to == EXPORT_HTML)
        return export_page(session, page->out);
    if (session->options->to != EXPORT_BENCHDNN)
        return export_calls(session, page->out);
    export_benchdnn(page->out, session->trace);
    return EXIT_DONE;
}

int command_export(const Options *options, Page *page) {
    if (options->to == NOT_GIVEN)
        return TROUBLE("export needs --to html, perfetto, benchdnn or jsonl");
    if (options->pass_plus_one && options->to != EXPORT_PERFETTO && options->to != EXPORT_JSONL)
        return TROUBLE("--pass goes with --to perfetto or jsonl");
    if (options->pattern && options->to != EXPORT_HTML)
        return TROUBLE("--pattern goes with --to html");
    return session_report(options, options->to != EXPORT_BENCHDNN, export_session, page);
}
