#include "cli/commands.h"
#include "cli/machines.h"
#include "model/fit.h"
#include "report/machine.h"
#include "report/predict.h"

static int report_prediction(Session *session, Page *page) {
    const Options *options = session->options;
    const Trace *trace = session->trace;
    Machine machine;
    if (!machines_choose(&machine, options, trace))
        return EXIT_TROUBLE;
    bool silent = session_explain_silence(session, page);
    if (silent && page_is_for_people(page))
        return EXIT_NOTHING;
    Label mismatch = machine_mismatch(&machine, trace);
    if (mismatch.text[0])
        console_say("%s is not where this log ran: %s", machine_label(&machine).text,
                    mismatch.text);
    if (machine.origin == ORIGIN_GUESSED && !page_is_for_people(page))
        console_say("the machine is a rough guess from the log's header; see dnnlens calibrate");

    Prediction prediction =
        prediction_new(session_workload(session), session_usage(session), &machine);
    Diagnosis diagnosis =
        session_diagnose(session, machines_for_findings(&machine, options, trace));
    predict_print(page,
                  &(PredictReport){session_workload(session), &machine, &prediction, &diagnosis,
                                   string_is(machine.fitted_log.text, fit_fingerprint(trace).text),
                                   options->top});
    diagnosis_free(&diagnosis);
    prediction_free(&prediction);
    return silent ? EXIT_NOTHING : EXIT_DONE;
}

int command_predict(const Options *options, Page *page) {
    Session session;
    bool loaded = session_load(&session, options, true);
    return session_end(&session, loaded ? report_prediction(&session, page) : EXIT_TROUBLE);
}
