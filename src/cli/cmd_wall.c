#include "cli/commands.h"
#include "report/wall.h"

int report_wall(Session *session, Page *page) {
    bool silent = !trace_recording(session->trace) && session_explain_silence(session, page);
    if (!silent || !page_is_for_people(page))
        wall_print(page, session->trace, session_wall(session), session->options->top);
    return silent ? EXIT_NOTHING : EXIT_DONE;
}
