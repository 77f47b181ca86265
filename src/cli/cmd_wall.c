#include "cli/commands.h"
#include "report/wall.h"

static int report_wall(Session *session, Page *page) {
    bool silent = !trace_recording(session->trace) && session_explain_silence(session, page);
    if (!silent || !page_is_for_people(page))
        wall_print(page, session->trace, session_wall(session), session->options->top);
    return silent ? EXIT_NOTHING : EXIT_DONE;
}

int command_wall(const Options *options, Page *page) {
    Session session;
    bool loaded = session_load(&session, options, true);
    return session_end(&session, loaded ? report_wall(&session, page) : EXIT_TROUBLE);
}
