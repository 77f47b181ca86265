#include "cli/commands.h"
#include "cli/machines.h"
#include "model/fit.h"
#include "report/machine.h"
#include "report/predict.h"

static void predict(Session *session, const Machine *machine, Page *page) {
    const Options *options = session->options;
    const Trace *trace = session->trace;
    const Profile *profile = session_profile(session);
    Machine own;
    Scenario scenario = {*machine, !machines_of_log(&own, options, trace),
                         dtype_family(options->dtype), (double)options->batch};
    AUTO(baseline_free) Baseline baseline = {.batch = 1};
    Forecast forecasts[MOST_SUGGESTIONS];
    bool is_fit = string_is(machine->fitted_log.text, fit_fingerprint(trace).text);
    PredictReport report = {profile, machine, .is_fit = is_fit, .suggestions = forecasts,
                            .top = options->top};
    if (trace_has_calls(trace)) {
        baseline = baseline_new(profile, session_usage(session), &own, (double)options->log_batch);
        report.baseline = &baseline;
        // Other threads are asked for with --threads. Without it, only the type or batch changes.
        scenario.machine = scenario.moves || options->threads ? *machine : own;
        if (scenario.type || options->batch || options->threads || scenario.moves) {
            forecasts[0] = forecast_new(&baseline, &scenario);
            report.what_if = forecasts;
            report.machine = &scenario.machine;
        } else {
            report.machine = &scenario.machine;
            report.suggestion_count = forecast_suggest(&baseline, machine, forecasts);
        }
    }
    AUTO(prediction_free)
    Prediction prediction = prediction_new(profile, session_usage(session), report.machine,
                                           scenario_variation(&scenario, &baseline));
    AUTO(diagnosis_free)
    Diagnosis diagnosis = session_diagnose(session, machines_for_findings(machine, options, trace));
    prediction.varied |= report.what_if && report.what_if->threads_change && !scenario.moves;
    report.prediction = &prediction;
    report.diagnosis = &diagnosis;
    report.hidden = hidden_predict(&diagnosis.hidden, report.machine);
    predict_print(page, &report);
}

int report_prediction(Session *session, Page *page) {
    const Options *options = session->options;
    Machine machine;
    if (!machines_choose(&machine, options, session->trace))
        return EXIT_TROUBLE;
    bool silent = session_explain_silence(session, page);
    if (silent && page_is_for_people(page))
        return EXIT_NOTHING;
    Label mismatch = machine_mismatch(&machine, session->trace);
    // With fewer threads, the log can well be from this machine.
    if (trace_team_size(session->trace) < machine.roofline.threads &&
        machine.origin == ORIGIN_MEASURED) {
        Machine part = machine;
        part.roofline.threads = trace_team_size(session->trace);
        mismatch = machine_mismatch(&part, session->trace);
    }
    if (mismatch.text[0] && !options->threads && options->dtype == NOT_GIVEN && !options->batch)
        console_say("%s is not where this log ran: %s", machine_label(&machine).text,
                    mismatch.text);
    if (machine.origin == ORIGIN_GUESSED && !page_is_for_people(page))
        console_say("the machine is a rough guess from the log's header; see dnnlens calibrate");
    predict(session, &machine, page);
    return silent ? EXIT_NOTHING : EXIT_DONE;
}
