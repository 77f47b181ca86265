#include "cli/commands.h"
#include "cli/machines.h"
#include "report/findings.h"

static int report_findings(Session *session, Page *page) {
    const Options *options = session->options;
    Machine machine;
    if (!machines_choose(&machine, options, session->trace))
        return EXIT_TROUBLE;
    AUTO(diagnosis_free)
    Diagnosis diagnosis =
        session_diagnose(session, machines_for_findings(&machine, options, session->trace));
    doctor_print(page, session->trace, &diagnosis);
    bool tripped =
        options->fail_on != NOT_GIVEN && diagnosis_reaches(&diagnosis, (Severity)options->fail_on);
    return tripped ? EXIT_GATE : EXIT_DONE;
}

int command_doctor(const Options *options, Page *page) {
    if (options->explain == NOT_GIVEN)
        return session_report(options, true, report_findings, page);
    rules_print(page, (size_t)options->explain < RULE_COUNT ? &RULES[options->explain] : NULL);
    return EXIT_DONE;
}
